"""Sliders, rankings, spans and media, by mouse, finger and keyboard, in Chromium and in Firefox."""

import json
import shutil
from urllib.parse import urlsplit

import pytest
from marionette_driver.marionette import Marionette

from annotation.models import Response, Trial
from annotation.recruiting.recruitments import entry_url, launch_link
from tests.browser.firefox import PREFERENCES, FirefoxHands
from tests.browser.hands import ChromiumHands, Person
from tests.browser.participant import DESKTOP, PHONE, axe_findings, scrolls_sideways
from tests.support import rich
from tests.support.needs import missing
from tests.support.processes import free_port
from tests.support.studies import launch_example, load_folder
from tests.support.sweeps import sweep

WORD = "[data-word]"
SPANS = rich.question("spans", rich.SPANS) + rich.block("text")


@pytest.fixture(scope="module")
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox") or missing("Firefox is not on PATH")
    marionette = Marionette(bin=program, headless=True, port=free_port(), prefs=PREFERENCES, gecko_log="-")
    marionette.start_session()
    marionette.set_window_rect(width=1000, height=1000)
    yield FirefoxHands(marionette)
    marionette.quit()
    marionette.cleanup()


@pytest.fixture(params=sweep("chromium", "firefox"))
def begin(request, live_server, launch_rich):
    """Launch a study, and agree to it."""

    def begin(*study, **options):
        if request.param == "firefox":
            person = Person(request.getfixturevalue("firefox"))
        else:
            person = Person(ChromiumHands(request.getfixturevalue("open_tab")(has_touch=True, viewport=DESKTOP)))
        person.hands.goto(entry_url(launch_rich(*study, **options), live_server.url))
        person.send()
        return person

    return begin


def marked(person):
    return [(mark["start"], mark["end"], mark["option"]) for mark in json.loads(person.value("q") or "[]")]


def test_a_slider_is_stored_only_once_it_is_touched(begin):
    person = begin([{"text": "One"}, {"text": "Two"}], rich.question("slider") + rich.block("text"))
    person.focus("[type=range]")
    person.press("Tab")
    person.send()
    assert "number from 0 to 100" in person.text(".error") and person.value("q") == ""

    person.click("[type=range]")  # Where its hidden thumb already lies.
    assert person.value("q") == "50"
    person.send()
    assert person.value("q") == ""
    person.focus("[type=range]")
    person.press("End", "ArrowLeft")
    person.hands.reload()
    assert (person.value("q"), person.read(f"{person.find('[type=range]')}.value")) == ("99", "99")
    person.send()

    assert list(Response.objects.order_by("pk").values_list("value", flat=True)) == [50, 99]


def test_texts_are_ranked_by_dragging_by_keys_and_by_radio_buttons(begin):
    person = begin(rich.texts(4), rich.comparing("rank", 4, "ties = true"))

    def ranks():
        return [person.value(f"q.{side}") for side in "ABCD"]

    def handle(side):
        return f'.row:has([name="q.{side}"]) .handle'

    person.click(handle("B"))
    assert ranks() == [None] * 4
    for side, onto, pointer, expected in [("D", "A", "mouse", "2341"), ("C", "A", "touch", "3421")]:
        start, (x, y) = person.point(handle(side)), person.point(handle(onto))
        person.hands.drag(start, (x, y - 8), pointer)
        person.wait_for("!document.querySelector('.moving')")
        assert ranks() == list(expected)
    person.click('[name="q.B"][value="3"]')
    person.focus(handle("D"))
    person.press("ArrowDown")
    assert ranks() == list("3312") and person.text(".ranking [role=status]") == "Text D has rank 2."
    person.hands.reload()
    assert ranks() == list("3312") and person.text(".row b") == "Text C"
    person.send()

    assert [Response.objects.get().data[column] for column in Trial.objects.get().sides] == [3, 3, 1, 2]


def test_words_are_marked_in_code_points_by_mouse_finger_and_keyboard(begin):
    person = begin([{"text": rich.MIXED}], SPANS)

    person.hands.drag(person.point(WORD, "The"), person.point(WORD, "cafe"))
    person.click(".editor label", "Major")
    person.wait_for("document.querySelector('.editor').hidden")
    person.click(WORD, "明", "touch")
    person.wait_for("!document.querySelector('.editor').hidden")
    person.click(WORD, "见", "touch")
    person.wait_for(f"{person.find('.editor mark')}.textContent.length === 3")
    person.click(".editor label", "Minor", "touch")
    person.wait_for("document.querySelector('.editor').hidden")
    person.focus(".markable")
    person.press("End", *["ArrowLeft"] * 3, "Shift+ArrowLeft", "Enter", "Space", "ArrowRight", "Enter")
    person.click(WORD, "👩")
    person.click(".editor label", "Minor")
    assert person.text("[data-stimulus]") == rich.MIXED
    person.send()

    assert [(mark["text"], mark["option"]) for mark in Response.objects.get().data] == [
        ("👩‍👩‍👧", "Minor"),
        ("The cafe\u0301", "Major"),
        ("明天见", "Minor"),
        ("שלום עולם", "Major"),
    ]


def test_a_mark_can_be_changed_removed_or_left_unfinished_and_survives_a_reload(begin):
    person = begin([{"text": "مرحبا بكم في المدينة"}, {"text": "Fine"}], SPANS)
    person.focus(".markable")
    person.press("End", "ArrowRight", "Shift+ArrowRight", "Enter", "Escape")  # Right is back, in Arabic.
    person.click("[data-omit]")
    person.click(".editor label", "Major")
    person.send()
    assert "choose a type for “بكم في”" in person.text(".error")

    person.click("[data-change]")
    person.click(".editor label", "Minor")
    person.hands.reload()
    assert marked(person) == [(6, 12, "Minor"), (None, None, "Major")]
    person.click(".marks li:last-child [data-remove]")
    person.click(WORD, "في")
    person.click(".editor label", "Major")
    person.send()
    person.click(".none label")
    person.send()

    assert list(Response.objects.order_by("pk").values_list("value", flat=True)) == [5, 0]


def test_a_clip_must_be_heard_to_its_end_and_an_image_can_be_enlarged(begin):
    body = rich.CHOICE + rich.block("photo", "clip", settings="play_to_end = true")
    files = {"a.png": rich.image(size=(2000, 1500)), "a.wav": rich.clip(0.8)}
    person = begin([{"photo": "a.png", "clip": "a.wav"}], body, 'display = { photo = "image", clip = "audio" }', files)
    audio = person.find("audio")
    person.wait_for(f"{audio}.readyState && {person.find('img')}.naturalWidth")
    person.click("img")
    person.wait_for(f"{person.find('dialog img')}.width === 2000")
    person.press("Escape")
    person.wait_for("!document.querySelector('dialog')")
    person.click(".options label")

    person.read(f"void ({audio}.currentTime = 0.7, {audio}.play())")
    person.wait_for("document.querySelector('.clip .error')")
    person.click("main [type=submit]")
    assert person.read("document.activeElement.localName") == "audio" and not Trial.objects.exists()
    person.read(f"void {audio}.play()")
    person.wait_for(person.find(".clip .note", "Heard"))
    person.hands.reload()
    person.send()

    assert Trial.objects.values_list("plays", "played_to_end").get() == ({"clip": 2}, True)


def test_an_edit_and_a_reply_are_shown_as_written(begin):
    body = rich.question("text", 'start = "mt"') + rich.block("reply")
    person = begin([{"mt": "\n One  two", "reply": rich.REPLY}], body, 'display = { reply = "markdown" }')
    height = f"{person.find('mfrac')}.getBoundingClientRect().height"

    assert (
        person.read(f"{person.find('pre')}.scrollWidth > {person.find('pre')}.clientWidth") and person.read(height) > 15
    )
    person.send()
    assert Response.objects.get().answer == "\n One  two"


@pytest.mark.parametrize(("viewport", "colours"), sweep((PHONE, "dark"), (DESKTOP, "light")))
def test_each_display_and_kind_is_accessible_and_loads_only_its_own_files(
    open_tab, live_server, tmp_path, viewport, colours
):
    tab, requests, complaints = open_tab(viewport=viewport, color_scheme=colours), [], []
    tab.on("request", lambda request: requests.append(urlsplit(request.url)))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", complaints.append)
    person = Person(ChromiumHands(tab))
    tab.goto(entry_url(launch_link(load_folder(rich.gallery(tmp_path / "gallery"))), live_server.url))
    steps = [
        (set(), lambda: tab.check("[name=pick] >> nth=0")),
        (set(), lambda: tab.fill("[name=number]", "3")),
        ({"media.js"}, lambda: tab.check("[name=choice] >> nth=0")),
        ({"rank.js"}, lambda: tab.press(".handle >> nth=0", "ArrowDown")),
        (
            set(),
            lambda: [tab.check(f'[name="best_worst.{end}"] >> nth={n}') for n, end in enumerate(["best", "worst"])],
        ),
        ({"spans.js"}, lambda: tab.click(f"{WORD} >> nth=1")),
    ]
    for scripts, answer in steps:
        before = len(requests)
        person.send()
        answer()
        assert {url.path.rpartition("/")[2] for url in requests[before:] if url.path.endswith(".js")} == scripts
        assert axe_findings(tab) == [] and not scrolls_sideways(tab)
    assert ({url.netloc for url in requests} - {""}, complaints) == ({urlsplit(live_server.url).netloc}, [])


@pytest.mark.slow
@pytest.mark.parametrize("example", ["error-spans", "post-editing", "listening", "arena", "ranking", "best-worst"])
def test_the_examples_are_accessible_with_and_without_their_messages(open_tab, live_server, example):
    person = Person(ChromiumHands(tab := open_tab(viewport=PHONE)))
    tab.goto(entry_url(launch_example(example), live_server.url))

    for _ in range(2):
        person.send()
        assert axe_findings(tab) == [] and not scrolls_sideways(tab)
    tab.click("main [type=submit]")
    person.wait_for("document.querySelector('.error, [data-position=\"2\"]')")
    assert axe_findings(tab) == []


def test_words_can_be_quoted_without_javascript(open_tab, live_server, launch_rich):
    tab = open_tab(java_script_enabled=False)
    tab.goto(
        entry_url(
            launch_rich([{"text": "to be or not to be"}], rich.question("slider", "", "n") + SPANS), live_server.url
        )
    )
    tab.click("[type=submit]")
    tab.fill("[name=n]", "70")
    tab.fill('[name="q.1.quote"]', "to be")
    tab.check('[name="q.1.option"][value=Major]')
    tab.press("[name=n]", "Enter")
    tab.fill('[name="q.1.occurrence"]', "2")
    tab.click("[type=submit]")
    tab.wait_for_selector("[data-page=done]")

    assert [one.value for one in Response.objects.order_by("pk")] == [70, 5] and Response.objects.last().data[0][
        "start"
    ] == 13
