from decimal import Decimal

import pytest
from django.conf import settings

from annotation.authoring import simulation
from annotation.core.jobs import enqueue
from annotation.models import Payment, Report, Study
from annotation.money import ledger
from annotation.participation.slots import claim
from annotation.privacy import withdrawal
from annotation.recruiting.recruitments import close, launch_link
from annotation.results.stale_reports import fingerprint
from tests.admin.pages import body, make_study, url, words
from tests.support.jobs import drain
from tests.support.studies import answer, load_folder


@pytest.fixture
def study(tmp_path, owner):
    """Two places, of two screens each."""
    return make_study(tmp_path / "pilot", owner)


def next_on(console, study):
    context = console.get(url("study", study)).context
    step, button = context["next_step"], context["next_button"]
    return step and step.title, button and button.url.split("/")[-2]


def test_the_checklist_leads_from_launch_to_report(clock, console, study):
    assert next_on(console, study) == ("Launch", "launch")
    answer(claim(launch_link(study, 1), "ann"))
    assert next_on(console, study) == ("Collect", "launch")
    launch_link(study)
    assert next_on(console, study) == ("Collect", None)
    answer(claim(launch_link(study), "bo"))
    assert next_on(console, study) == ("Pay", "pay")
    for payment in Payment.objects.all():
        ledger.mark_paid(payment, "In cash")
    assert next_on(console, study) == ("Report", "report")
    clock.advance(minutes=1)
    Report.objects.create(study=study, fingerprint=fingerprint(study))
    assert next_on(console, study) == (None, None)


def test_closing_early_waits_for_those_under_way(console, study):
    link = launch_link(study)
    person = claim(link, "ann")
    close(link)
    assert "Wait for the 1 person under way" in words(console.get(url("study", study)))

    answer(person)

    assert next_on(console, study) == ("Pay", "pay")


@pytest.mark.parametrize(
    ("state", "advice"),
    [("open", "1 place left"), ("ended", "with 1 place left to fill"), ("closed", "with 1 of 2 places filled")],
)
def test_a_study_that_a_withdrawal_leaves_short_does_not_say_the_answers_are_in(console, study, state, advice):
    link = launch_link(study, 2)
    for name in ("ann", "bo"):
        answer(person := claim(link, name))
    study.recruitments.update(state=state)
    assert "The answers are in" in words(console.get(url("study", study)))

    withdrawal.withdraw(person)

    page = words(console.get(url("study", study)))
    assert advice in page and "The answers are in" not in page


def test_a_study_of_rationales_is_told_to_generate_first(console, owner, tmp_path):
    folder = tmp_path / "repair"
    folder.mkdir()
    for name in ("study.toml", "questions.csv"):
        text = (settings.EXAMPLES / "rationale-repair" / name).read_text(encoding="utf-8")
        (folder / name).write_text(text.replace('file = "rationales.csv"', ""), encoding="utf-8")
    study = load_folder(folder, user=owner)

    assert next_on(console, study) == ("Generate", "generate")
    assert "has no cells until" in words(console.get(url("study", study, "preview"), follow=True))
    assert "has no plan yet" in words(console.post(url("study", study, "simulate"), {"participants": 1, "seed": 0}))


def test_time_and_hourly_pay_are_medians_and_low_pay_is_a_warning(clock, console, owner, tmp_path):
    study = make_study(tmp_path / "slow", owner, items=1, people=6)
    link = launch_link(study)
    for number, minutes in enumerate([1, 5, 6, 8, 9]):
        assert "under target" not in words(console.get(url("study", study)))
        person = claim(link, f"p{number}")
        clock.advance(minutes=minutes)
        answer(person)
    Payment.objects.filter(kind="bonus").update(state="paid")
    Payment.objects.filter(kind="base", assignment=person).update(state="unknown")

    page = words(console.get(url("study", study)))

    assert "6 min 0 s Median time $6.00 Median hourly pay $2.00 Owed $0.50 Paid $0.50 Uncertain" in page
    assert "the median is $6.00 an hour, and Prolific's minimum is $8.00" in page
    assert "takes 6.0 minutes, and people are told 3" in page
    assert "$0.50 was sent, and may or may not have arrived" in page
    assert sum(payment.amount for payment in Payment.objects.all()) == Decimal("3.00")


def test_the_page_refreshes_itself_only_while_something_can_change(console, study):
    assert "data-live" not in body(console.get(url("study", study)))

    launch_link(study)

    assert 'id="standing" data-live' in body(console.get(url("study", study)))


def test_every_button_is_offered_once(console, study):
    page = console.get(url("study", study))

    for name in ("preview", "edit", "simulate", "folder", "launch", "runmodel", "report", "responses", "export"):
        assert body(page).count(f'"{url("study", study, name)}"') == 1, name


def test_a_rehearsal_runs_as_a_job_in_a_copy_and_is_safe_to_repeat(console, study):
    page = console.post(url("study", study, "simulate"), {"participants": "1", "seed": "3"}, follow=True)
    assert "The simulated people are answering. Simulate Queued" in words(page)

    drain()
    copy = Study.objects.get(rehearsal_of=study)
    enqueue(simulation.JOB, copy.pk, arguments={"finishers": 1, "seed": 3})
    drain()

    assert list(copy.assignments.filter(state="completed").values_list("kind", flat=True)) == ["simulated"]
    assert not study.assignments.exists()
    assert next_on(console, copy) == ("Report", "report")
