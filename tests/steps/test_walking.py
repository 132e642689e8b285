from html import escape

import pytest
from django.test import Client

from annotation.models import Assignment, Response, Trial
from annotation.results.export import export_study
from tests.participation.views.visitor import enter, start, visit
from tests.steps.studies import ADVICE, ARMS, KEY, ON_ONE_PAGE, ONLY_AFTER_YES, ROWS, SECOND, block, choice, text
from tests.support.exports import read


@pytest.fixture
def begin(launch):
    return lambda body, items=ROWS, **options: start(launch(body=body, items=items, **options))


def stored():
    return list(Response.objects.order_by("pk").values_list("trial__item", "question", "answer", "outcome"))


def test_a_later_step_reaches_the_browser_only_once_the_answer_is_stored_for_good(begin):
    first = begin(ADVICE)
    refused = first.send()
    assert all("Secret" not in page.html and "final" not in page.html for page in (first, refused))
    assert "Secret" not in first.send(_step="1", final="Yes").html and not Response.objects.exists()

    second = first.send(first="No")
    again = first.send(first="Yes")

    assert (second.kind, second.position, second.stimuli) == ("trial", "2", ["Sentence 1.", "Secret advice 1"])
    assert "You said No." in second.text and "You said No." in again.text and "first answer stands" in again.text
    second.send(first="Yes", final="Yes")
    assert stored() == [("1", "first", "No", "answered"), ("1", "final", "Yes", "answered")]


def test_a_skipped_step_is_exported_as_not_asked_and_the_last_one_finishes_the_study(begin, tmp_path):
    page = begin(ONLY_AFTER_YES).send(first="Yes").send(final="Yes")
    assert (page.position, page.stimuli) == ("3", ["Sentence 2."])

    last = page.send(first="No")

    person = Assignment.objects.get()
    assert (last.kind, person.state, person.answered) == ("done", "completed", 3)
    assert {payment.kind: str(payment.amount) for payment in person.payments.all()} == {"base": "0.50", "bonus": "0.20"}
    export_study(person.study, tmp_path / "out")
    shown = ("position", "step", "item", "question", "answer", "outcome", "correct")
    assert [tuple(row[name] for name in shown) for row in read(tmp_path / "out")] == [
        ("1", "1", "1", "first", "Yes", "answered", "1"),
        ("2", "2", "1", "final", "Yes", "answered", "1"),
        ("3", "1", "2", "first", "No", "answered", "0"),
        ("3", "2", "2", "final", "", "not_asked", ""),
    ]


def test_on_one_page_the_server_requires_a_question_only_if_its_condition_holds(begin):
    page = begin(ON_ONE_PAGE)
    assert "Answer this only if you answered “No” to “First?”" in page.text

    assert "Please write an answer." in page.send(first="No").text
    page.send(first="No", why="Because.").send(first="Yes", why="Typed before changing my mind.")

    assert stored() == [
        ("1", "first", "No", "answered"),
        ("1", "why", "Because.", "answered"),
        ("2", "first", "Yes", "answered"),
        ("2", "why", "", "not_asked"),
    ]


def test_a_question_that_an_earlier_page_rules_out_is_not_sent_and_nor_is_what_depends_on_it(begin):
    later = choice("second", 'when = { first = "Yes" }') + text("why", 'when = { second = "No" }') + choice("third")
    page = begin(choice("first") + later + block('ask = ["first"]', 'ask = ["second", "why", "third"]'))

    page = page.send(first="No")

    assert (list(page.options), page.texts) == (["third"], {})
    page.send(second="No", why="Forged.", third="Yes")
    assert [outcome for *_, outcome in stored()] == ["answered", "not_asked", "not_asked", "answered"]


@pytest.mark.parametrize(("given", "is_asked"), [("49", True), ("50", False), ("100", True)])
def test_a_condition_on_a_number_takes_values_and_ranges(begin, given, is_asked):
    sure = '[[question]]\nname = "sure"\nkind = "slider"\nlabel = "Sure?"\n'
    body = sure + text("why") + block('ask = ["sure"]', 'ask = ["why"]\nwhen = { sure = ["0 to 49", 100] }')

    assert ("why" in begin(body).send(sure=given).texts) == is_asked


def test_any_ticked_option_meets_a_condition_and_a_grid_is_named_by_its_row(begin):
    many = choice("seen", "many = true")
    grid = '[[question]]\nname = "g"\nkind = "likert"\nlabel = "G?"\noptions = ["1", "2"]\nrows = { a = "A" }\n'
    step = 'ask = ["why"]\ntext = "{answer.seen} and {answer.g.a}"\nwhen = { seen = ["no"], g.a = 2 }'

    page = begin(many + grid + text("why") + block('ask = ["seen", "g"]', step)).send(
        seen=["Yes", "No"], **{"g.a": "2"}
    )

    assert "Yes, No and 2" in page.text


def test_a_question_about_each_text_follows_the_answer_about_that_text(begin):
    pick = '[[question]]\nname = "best"\nkind = "pick"\nlabel = "Best?"\ncolumns = ["text", "advice"]\n'
    each = choice("clear", 'each = "best"') + choice("true", 'each = "best"\nwhen = { clear = "Yes" }')
    page = begin(pick + each + block(more='show = ["text", "advice"]'))

    page.send(best="A", **{"clear.A": "Yes", "clear.B": "No", "true.A": "No", "true.B": "No"})

    on_a, on_b = Trial.objects.get().sides
    outcomes = {question: outcome for _, question, _, outcome in stored()}
    assert (outcomes[f"true.{on_a}"], outcomes[f"true.{on_b}"]) == ("answered", "not_asked")


def test_an_answer_is_filled_in_once_and_stays_text(begin):
    typed = "**b** <i>x</i> {answer.own} {base} [l](http://a.example)\n# h"
    later = choice("final", label="About {answer.own}?") + block(
        'ask = ["own"]', 'text = "You wrote *{answer.own}* for {base}, `{answer.OWN}`."\nask = ["final"]'
    )

    page = begin(text("own") + later, files={"debrief.md": "Last: {answer.own}"}).send(own=typed)

    safe = escape(typed)
    assert f"<em>{safe.replace(chr(10), '<br>')}</em> for $0.50, <code>{safe}</code>" in page.html
    assert f"About {safe}?" in page.html
    assert "Last: Mine." in page.answer().send(own="Mine.").answer().text
    assert Trial.objects.filter(step=2).values("stimulus_hash").distinct().count() == 2


def test_a_picks_answer_is_filled_in_as_its_caption_and_never_as_its_column(begin):
    pick = '[[question]]\nname = "best"\nkind = "pick"\nlabel = "Best?"\ncolumns = ["text", "advice"]\n'
    steps = 'ask = ["best"]', 'text = "You chose {answer.best}."\nask = ["why"]'

    page = begin(pick + text("why") + block(*steps, more='show = ["text", "advice"]')).send(best="B")

    assert "You chose Text B." in page.text and "You chose Text B." in visit(page.action).text


def test_a_skipped_question_does_not_bring_back_its_answer_to_an_earlier_item(begin):
    steps = 'ask = ["first"]', 'ask = ["own"]\nwhen = { first = "Yes" }', 'text = "[{answer.own}]"\nask = ["final"]'
    page = begin(choice("first") + text("own") + choice("final") + block(*steps)).send(first="Yes").send(own="Mine")
    assert "[Mine]" in page.text

    page = page.answer().send(first="No")

    assert "[]" in page.text and "[]" in visit(page.action).text


def test_two_steps_that_exclude_each_other_can_ask_the_same_question(begin):
    either = [f'text = "{one}!"\nask = ["own"]\nwhen = {{ first = "{one}" }}' for one in ("Yes", "No")]
    steps = 'ask = ["first"]', *either, 'text = "[{answer.own}]"\nask = ["final"]'

    page = begin(choice("first") + text("own") + choice("final") + block(*steps)).send(first="Yes").send(own="Mine")

    assert "[Mine]" in page.text and "[Mine]" in visit(page.action).text


def test_a_skipped_block_takes_its_instructions_and_its_feedback_with_it(begin):
    more = 'show = ["text"]\nask = ["final"]\nreveal = true\ninstructions = "own.md"\nwhen = { first = "Yes" }'
    body = choice("first") + choice("final", KEY) + text("why")
    body += block(name="about", more='ask = ["first"]') + block(more=more) + block(name="end", more='ask = ["why"]')

    page = begin(body, files={"own.md": "Only for some."}).send(first="No")

    assert (page.kind, list(page.texts)) == ("survey", ["why"]) and "Only for some" not in page.html
    assert [outcome for *_, outcome in stored()] == ["answered", "not_asked", "not_asked"]


def test_each_arm_gets_its_own_steps_and_feedback_shows_no_other_arms_column(launch):
    steps = 'ask = ["first"]', f'{SECOND}arms = ["on"]', 'ask = ["final"]\narms = ["off"]'
    body = ARMS + choice("first", KEY) + choice("final", KEY) + block(*steps, more='show = ["text"]\nreveal = true')
    link = launch(body=body, items=ROWS[:1])

    walks = {name: enter(link, name).to_the_end() for name in ("ann", "bo")}

    for name, arm in Assignment.objects.values_list("participant__platform_id", "arm"):
        assert [page.kind for page in walks[name]] == ["consent", "trial", "trial", "reveal", "done"]
        assert ("Secret" in "".join(page.html for page in walks[name])) == (arm == "on")
        assert walks[name][3].text.count("Correct") == 2
    assert not Response.objects.exclude(outcome="answered").exists()


def test_the_server_keeps_a_least_time_through_a_reload_and_keeps_what_was_chosen(begin, clock):
    page = begin(ADVICE + "min_seconds = 10\n").send(first="Yes")
    assert "You can continue in 10 s." in page.text

    clock.advance(seconds=9.5)
    early = page.send(final="No")
    assert (early.position, early.checked) == ("2", {"final": ["No"]}) and "a little longer" in early.text
    assert "You can continue in 1 s." in visit(page.action).text

    clock.advance(seconds=0.5)
    assert page.send(final="No").position == "3"


def test_a_step_can_be_a_page_to_read(begin, clock):
    page = begin(choice("first") + block('text = "Wait for it."\nmin_seconds = 5', 'ask = ["first"]'))

    assert page.send().position == "1"
    clock.advance(seconds=5)
    assert list(page.send().options) == ["first"]


@pytest.mark.parametrize(("who", "is_shown"), [("ann", False), ("5f3c9a17be204d68a1c0e7d2", True)])
def test_an_id_that_can_be_guessed_opens_no_earlier_answer(launch, who, is_shown):
    steps = 'ask = ["own"]', 'text = "You wrote {answer.own}"\nask = ["final"]'
    body = text("own") + choice("final", label="{answer.own}?") + block(*steps)
    link, own_browser = launch(body=body, items=ROWS), Client()
    enter(link, who, own_browser).send().send(own="My secret")

    elsewhere = enter(link, who)

    assert ("My secret" in elsewhere.html + elsewhere.send().html) == is_shown
    assert "My secret" in enter(link, who, own_browser).html
    assert elsewhere.send(final="Yes").position == "3"


def test_a_repeated_ranking_does_not_name_the_columns_behind_its_texts(begin):
    rank = '[[question]]\nname = "order"\nkind = "rank"\nlabel = "Rank."\ncolumns = ["llama", "human"]\n'
    steps = block(
        'ask = ["order"]', 'text = "You chose {answer.order}"\nask = ["why"]', more='show = ["llama", "human"]'
    )
    page = begin(rank + text("why") + steps, [{"id": "1", "text": "A prompt.", "llama": "One.", "human": "Two."}])

    shown = page.send(**{"order.A": "2", "order.B": "1"})

    assert "You chose 1. Text B<br>2. Text A" in shown.html and "llama" not in shown.html


def test_a_second_block_reads_the_answer_about_its_own_item(launch):
    rows = [{"id": str(n), "text": f"Sentence {n}."} for n in (1, 2, 3)]
    body = choice("keep") + text("note") + choice("sure", label="You wrote {answer.note}.")
    body += block(name="one", more='show = ["text"]\nask = ["keep", "note"]')
    body += block(
        name="two", more='show = ["text"]\nask = ["sure"]\nwhen = { keep = ["Yes"] }\ninstructions = "two.md"'
    )
    link = launch(body=body, items=rows, files={"two.md": "Now the kept ones."})
    page = start(link).send(keep="No", note="alpha").send(keep="Yes", note="beta").send(keep="No", note="gamma")
    assert "Now the kept ones." in page.text

    page, elsewhere = page.send(), enter(link, "ann")

    assert page.stimuli == ["Sentence 2."] and "You wrote beta." in page.text and "beta" not in elsewhere.html
    assert page.send(sure="Yes").kind == "done"


def test_someone_who_skipped_every_item_has_no_time_and_breaks_no_speed_rule(begin, tmp_path):
    body = choice("want") + choice("first") + block(name="ask", more='ask = ["want"]')
    body += block(more='show = ["text"]\nask = ["first"]\nwhen = { want = ["Yes"] }')
    begin(body + "[analysis.exclude.rushed]\nfaster_than = 1").send(want="No")

    export_study(Assignment.objects.get().study, tmp_path / "out")

    [person] = read(tmp_path / "out", "participants.csv")
    assert (person["state"], person["total_ms"], person["excluded"]) == ("completed", "", "0")
