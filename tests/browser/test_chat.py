"""Live chats, conditions and countdowns in Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from annotation.modelruns.chat.worker import ChatWorker
from annotation.models import Message, Response
from annotation.recruiting.recruitments import entry_url
from tests.browser.participant import DESKTOP, PHONE, axe_findings, go_on, press, scrolls_sideways
from tests.chats.studies import HEAD, SCORE, TWO, chat
from tests.steps.studies import ROWS, block, choice, text
from tests.support.fake_openai import Pieces, error

WAITING = "main[data-waiting]"


@pytest.fixture
def begin(open_tab, live_server, launch):
    def begin(body, viewport=DESKTOP, study=None, **options):
        tab = open_tab(viewport=viewport, **options)
        tab.goto(entry_url(launch(body=body, **study or {"head": HEAD}), live_server.url))
        go_on(tab)
        return tab

    return begin


@pytest.fixture
def more(live_server, fake_openai):
    """A worker, and a model that writes the rest of each reply once this is set."""
    stop, rest = threading.Event(), threading.Event()
    fake_openai.reply = lambda body: Pieces(
        x if x == "**Half** " or rest.wait(60) else "" for x in ("**Half** ", "all")
    )
    (thread := threading.Thread(target=ChatWorker().run, args=[stop])).start()
    yield rest
    rest.set()
    stop.set()
    thread.join()


def test_by_keyboard_a_reply_grows_is_announced_and_keeps_what_is_typed_meanwhile(begin, more):
    tab = begin(chat())
    tab.focus("#message")
    tab.keyboard.type("One")
    tab.keyboard.press("Shift+Enter")
    tab.keyboard.press("Enter")

    expect(tab.locator("[data-role=assistant] strong")).to_have_text("Half")
    expect(tab.locator("#talk-news")).to_contain_text("being written")
    tab.keyboard.type("Two")
    tab.keyboard.press("Enter")
    assert axe_findings(tab) == []
    tab.reload()
    more.set()

    expect(tab.locator("#talk-news")).to_contain_text("Half all")
    expect(tab.locator("#message")).to_have_value("Two")
    tab.keyboard.press("Enter")
    expect(tab.locator("[name=finish]")).to_be_focused()
    tab.keyboard.press("Enter")
    expect(tab.locator("[data-page=done]")).to_be_visible()
    assert list(Message.objects.filter(side="").order_by("pk").values_list("text", flat=True)) == ["One\n", "Two"]


def test_on_a_phone_a_failure_is_said_and_the_questions_come_with_the_replies(begin, more, fake_openai):
    tab = begin(chat(TWO + 'after_each = ["score"]', after=SCORE), PHONE, has_touch=True, is_mobile=True)
    usual, fake_openai.reply = fake_openai.reply, lambda body: error(500)
    tab.fill("#message", "x" * 200)
    press(tab)

    expect(tab.locator("#talk-news")).to_contain_text("trying again")
    fake_openai.reply = usual
    more.set()

    expect(tab.locator('[name="score.A"]')).to_be_visible(timeout=30_000)
    expect(tab.locator("#turn-1")).to_be_focused()
    tab.click(".report summary")
    assert axe_findings(tab) == [] and not scrolls_sideways(tab)
    tab.check("[name=_report][value='1B']")
    tab.click("[name=_stop]")
    expect(tab.locator("[data-page=done]")).to_contain_text("paid in full")


def test_without_javascript_the_page_reloads_until_the_reply_is_whole(begin, more):
    tab = begin(chat(), java_script_enabled=False)
    tab.fill("#message", "Hello")
    press(tab)
    expect(tab.locator(WAITING)).to_be_visible()

    more.set()

    expect(tab.locator("main:not([data-waiting])")).to_contain_text("Half all", timeout=30_000)
    tab.click("[name=finish]")
    expect(tab.locator("[data-page=done]")).to_be_visible()


def test_a_condition_acts_at_once_and_a_countdown_holds_the_button(begin):
    questions = choice("first") + choice("second", 'when = { first = "No" }') + text("why", 'when = { second = "No" }')
    tab = begin(questions + block(more='show = ["text"]\nmin_seconds = 3'), PHONE, {"items": ROWS[:1]})
    why, button = tab.locator("textarea"), tab.locator("main form button")
    expect(tab.locator("[name=second]").first).to_be_hidden()
    expect(button).to_be_disabled()

    tab.check("[name=first][value=No]")
    tab.check("[name=second][value=No]")
    why.fill("Typed.")
    assert axe_findings(tab) == []
    tab.check("[name=first][value=Yes]")

    expect(why).to_be_hidden()
    expect(tab.locator("[role=timer]")).to_have_text("You can continue now.")
    go_on(tab)
    assert list(Response.objects.order_by("pk").values_list("outcome", flat=True)) == ["answered", *["not_asked"] * 2]
