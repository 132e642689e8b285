import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from annotation.models import Assignment, Response, Trial
from annotation.recruiting.recruitments import entry_url
from tests.browser.participant import DESKTOP, PHONE, axe_findings, go_on, kind_of, press, scrolls_sideways
from tests.support.studies import BLOCK, HEAD, QUESTION, WHY, launch_example
from tests.support.sweeps import sweep

SCALE = '[[question]]\nname = "rating"\nkind = "likert"\nlabel = "Do you agree?"\noptions = {}\n'
WORDED = ["strongly disagree", "Disagree", "somewhat disagree", "NEITHER", "Somewhat agree", "Agree", "Strongly agree"]
NUMBERED = ["-3", "-2", "-1", "0", "+1", "+2", "+3"]
NO_STORAGE = """for (const name of ['sessionStorage', 'localStorage'])
    Object.defineProperty(window, name, { get() { throw new DOMException('', 'SecurityError') } })"""


@pytest.fixture
def link(live_server):
    return lambda recruitment: f"{entry_url(recruitment, live_server.url)}?participant=ann"


@pytest.fixture
def begin(open_tab, launch, link):
    """Launch a study and agree to it, in a tab of its own or the one given."""

    def begin(tab=None, **study):
        tab = tab or open_tab()
        tab.goto(link(launch(**study)))
        go_on(tab)
        return tab

    return begin


def fill_in(tab):
    for group in tab.locator(".options").all():
        group.locator("input").first.check()
    for box in tab.locator("textarea").all():
        box.fill("Some words.")


def finish(tab):
    while kind_of(tab) != "done":
        fill_in(tab)
        go_on(tab)


@contextmanager
def second_site(html):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("name", "scheme"), sweep(("preference", "dark"), ("preference", "light"), ("zero-shot", "light"))
)
def test_pages_are_accessible_fit_a_phone_and_call_no_third_party(open_tab, link, name, scheme):
    tab, hosts, complaints, checked = open_tab(viewport=PHONE, color_scheme=scheme), set(), [], set()
    url = link(launch_example(name))
    tab.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    tab.on("pageerror", lambda error: complaints.append(error))
    tab.goto(url)
    while "done" not in checked:
        assert not scrolls_sideways(tab)
        if (kind := kind_of(tab)) not in checked:
            checked.add(kind)
            assert axe_findings(tab) == []
        if kind != "done":
            fill_in(tab)
            go_on(tab)

    assert checked == {"consent", "instructions", "trial", "done"}
    assert (hosts, complaints) == ({urlsplit(url).netloc}, [])


def test_first_page_is_three_small_requests(open_tab, link):
    tab, replies = open_tab(), []
    tab.on("response", lambda reply: replies.append(reply))
    tab.goto(link(launch_example("zero-shot")), wait_until="networkidle")

    assert [reply.status for reply in replies] == [200] * 3
    assert sum(len(reply.body()) for reply in replies) <= 30_000


def test_errors_are_tied_to_their_fields_and_feedback_is_announced(begin):
    tab = begin(items=1, body=QUESTION + WHY + BLOCK + "reveal = true\n")
    tab.get_by_label("No", exact=True).check()
    press(tab)

    expect(tab.get_by_label("Why?")).to_have_accessible_description("Please write an answer.")
    expect(tab.get_by_label("Why?")).to_be_focused()
    assert axe_findings(tab) == []
    tab.keyboard.type("Because.")
    go_on(tab)
    expect(tab.locator(":focus")).to_contain_text("Incorrect")
    assert axe_findings(tab) == []


def test_a_complaint_goes_once_its_question_is_answered_and_nothing_moves(begin):
    tab = begin(items=1, body=QUESTION + WHY + BLOCK)
    press(tab)
    expect(tab.locator(".error:visible")).to_have_count(2)
    before = tab.locator("textarea").evaluate("box => box.offsetTop")

    tab.get_by_label("Yes").check()

    expect(tab.locator(".error:visible")).to_have_text(["Please write an answer."])
    expect(tab.get_by_role("group")).to_have_accessible_description("")
    expect(tab.locator("input[aria-invalid]")).to_have_count(0)
    assert tab.locator("textarea").evaluate("box => box.offsetTop") == before


def test_study_is_finished_with_javascript_off_and_back_changes_nothing(begin, open_tab):
    tab = begin(open_tab(java_script_enabled=False), items=2, each=2)
    tab.get_by_label("Yes").check()
    go_on(tab)
    tab.go_back()
    tab.get_by_label("No", exact=True).check()
    go_on(tab)

    expect(tab.locator(".notice")).to_contain_text("first answer stands")
    finish(tab)
    assert list(Response.objects.values_list("answer", "trial__client_ms")) == [("Yes", None)] * 2


@pytest.mark.parametrize("sandbox", ["", 'sandbox="allow-forms allow-scripts"'])
def test_study_is_finished_in_another_sites_frame(open_tab, launch, link, sandbox):
    tab = open_tab()
    with second_site(f'<iframe {sandbox} width="800" height="700" src="{link(launch(each=4))}"></iframe>') as url:
        tab.goto(url)
        finish(tab.frame_locator("iframe"))

    assert Assignment.objects.get().state == "completed" and tab.context.cookies() == []


@pytest.mark.parametrize("labels", [WORDED, NUMBERED])
def test_scale_works_on_a_phone_and_by_keyboard(begin, open_tab, labels):
    tab = begin(open_tab(viewport=PHONE), items=1, body=SCALE.format(labels) + BLOCK)
    group = tab.get_by_role("group", name="Do you agree?")
    assert [label.inner_text().strip() for label in group.locator("label").all()] == labels
    assert all(not group.get_by_role("radio", name=label, exact=True).is_checked() for label in labels)
    boxes = [label.bounding_box() for label in group.locator("label").all()]
    assert min(box["width"] for box in boxes) >= 36 and min(box["height"] for box in boxes) >= 44
    assert not scrolls_sideways(tab)

    for key in ("Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(group).to_have_accessible_description("Please choose an answer.")
    assert not Response.objects.exists()

    for key in ("Space", "ArrowDown", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("main")).to_have_attribute("data-page", "done")
    assert Response.objects.get().answer == labels[1]


def test_compared_texts_and_scales_are_rows_on_a_desktop_and_stacked_on_a_phone(open_tab, link):
    tab = open_tab(viewport=DESKTOP)
    tab.goto(link(launch_example("preference")))
    go_on(tab)
    go_on(tab)

    def rows():
        groups = tab.locator(".side"), tab.locator(".scale").first.locator("label")
        return [len({element.bounding_box()["y"] for element in group.all()}) for group in groups]

    assert rows() == [1, 1]
    tab.set_viewport_size(PHONE)
    assert rows() == [2, 5]


def test_stimulus_keeps_its_spaces_and_markup_and_wraps(begin, open_tab):
    text = "\n  a <b> c\t{{ x }}  %s\n\n" + "long" * 60
    tab = begin(open_tab(viewport=PHONE), items=[{"id": "1", "text": text, "label": "Yes"}])

    stimulus = tab.locator("[data-stimulus]")
    assert stimulus.text_content() == stimulus.inner_text() == text
    assert not scrolls_sideways(tab)


def test_draft_survives_a_reload_and_does_not_reach_the_next_page(begin):
    tab = begin(each=4, body=QUESTION + WHY + BLOCK)
    fill_in(tab)
    tab.reload()

    expect(tab.get_by_label("Why?")).to_have_value("Some words.")
    expect(tab.get_by_label("Yes")).to_be_checked()
    go_on(tab)
    tab.reload()
    expect(tab.get_by_label("Why?")).to_have_value("")
    expect(tab.locator(":checked")).to_have_count(0)


def reopen(tab, url):
    tab.close()
    again = tab.context.new_page()
    again.goto(url)
    return again


def test_typed_text_survives_closing_the_tab_and_leaves_the_browser_once_sent(open_tab, launch, live_server):
    url, tab = entry_url(launch(items=2, each=2, people=2, body=WHY + BLOCK), live_server.url), open_tab()
    tab.goto(url)
    go_on(tab)
    stale = tab.context.new_page()
    stale.goto(url)
    fill_in(tab)
    go_on(tab)
    tab.get_by_label("Why?").fill("Half a thought")
    stale.get_by_label("Why?").fill("On a page that was answered")

    tab = reopen(tab, url)

    expect(tab.get_by_label("Why?")).to_have_value("Half a thought")
    go_on(tab)
    assert (kind_of(tab), tab.evaluate("localStorage.length"), Assignment.objects.count()) == ("done", 0, 1)


@pytest.mark.parametrize("after", ["withdrawing", "a week", "a shared computer's tab closes"])
def test_typed_text_is_not_kept_after(begin, link, after):
    tab = begin(body=WHY + BLOCK, head=HEAD + "shared_computers = true\n" * ("shared" in after))
    fill_in(tab)
    if after == "withdrawing":
        tab.get_by_role("link", name="Withdraw from this study").click()
        tab.get_by_role("button", name="Withdraw and erase my answers").click()
        expect(tab.locator("h1")).to_have_text("You have withdrawn")
    elif after == "a week":
        tab.context.add_init_script("{ const then = Date.now() + 8 * 24 * 3600 * 1000; Date.now = () => then }")

    tab = reopen(tab, link(Assignment.objects.get().recruitment))

    assert tab.evaluate("localStorage.length") == 0
    assert [box.input_value() for box in tab.locator("textarea").all()] == [""] * (after != "withdrawing")


def test_someone_with_only_their_id_finishes_in_another_browser(begin, open_tab, link):
    fill_in(first := begin(each=4))
    go_on(first)
    tab = open_tab()
    tab.goto(link(Assignment.objects.get().recruitment))

    finish(tab)

    assert (Response.objects.count(), tab.context.cookies(), "/p/" in tab.url) == (4, [], False)


def test_browser_time_adds_up_across_a_reload_whatever_the_wall_clock_does(begin, open_tab):
    tab = open_tab()
    tab.add_init_script("window.ticks = 0; performance.now = () => ticks")
    begin(tab, items=1)
    tab.evaluate("ticks += 2000")
    tab.reload()
    tab.evaluate("ticks += 3000; { const then = Date.now() - 3600000; Date.now = () => then }")
    finish(tab)

    assert Trial.objects.values_list("client_ms", "reloads", "tab_leaves").get() == (5000, 1, 0)


def test_blocked_storage_leaves_only_a_reloaded_pages_time_blank(begin, open_tab):
    tab = open_tab()
    tab.add_init_script(NO_STORAGE)
    begin(tab, items=2, each=2)
    tab.reload()
    finish(tab)

    reloaded, other = Trial.objects.order_by("position")
    assert reloaded.client_ms is None and other.client_ms > 0


def test_pasted_characters_are_counted(begin, open_tab):
    tab = begin(open_tab(), items=1, body=WHY + BLOCK)
    tab.get_by_label("Why?").fill("four")
    for key in ("a", "c", "v", "v"):
        tab.keyboard.press(f"ControlOrMeta+{key}")
    go_on(tab)

    assert Response.objects.values_list("answer", "trial__pasted_chars").get() == ("fourfour", 8)


def lose_the_reply(route):
    route.fetch()
    route.abort()


@pytest.mark.parametrize(
    "fault",
    [lose_the_reply, lambda route: route.fulfill(status=502), lambda route: route.fulfill(body="Log in to the Wi-Fi")],
    ids=["reply lost", "bad gateway", "captive portal"],
)
def test_failed_send_is_visible_and_retried_without_alarm(begin, fault):
    tab = begin(each=4, body=WHY + BLOCK)
    tab.route("**/p/*/", fault)
    fill_in(tab)
    press(tab)

    expect(tab.get_by_role("status")).to_contain_text("not saved yet")
    expect(tab.get_by_label("Why?")).to_have_value("Some words.")
    tab.unroute_all(behavior="wait")
    expect(tab.locator("main")).to_have_attribute("data-position", "2", timeout=30_000)
    expect(tab.locator(".notice")).to_have_count(0)
    assert Response.objects.get().answer == "Some words."


def test_double_click_does_not_skip_the_next_page(begin):
    tab = begin(items=1, body=QUESTION + BLOCK + "reveal = true\n")
    fill_in(tab)
    go_on(tab)

    tab.locator("button").dispatch_event("click", {"detail": 2})

    assert not tab.evaluate("sending") and kind_of(tab) == "reveal"
