import io

import pytest
from django.core.management import CommandError

from annotation.models import Payment, Recruitment
from annotation.participation.slots import claim
from tests.recruiting.helpers import run
from tests.support.routes import BASE, BONUS, ITEMS
from tests.support.studies import answer


@pytest.fixture
def typed(monkeypatch):
    def type_in(text, is_terminal=True):
        monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(text))
        keyboard.isatty = lambda: is_terminal

    return type_in


def test_a_live_launch_needs_a_yes(route, typed):
    route.load()
    for text, is_terminal in (("yes\n", False), ("\n", True)):
        typed(text, is_terminal)
        with pytest.raises(CommandError, match="Nothing was launched"):
            run("launch", "study", "--on", route.name, "--live")
    assert route.listings == []

    typed("yes\n")
    out, said = run("launch", "study", "--on", route.name, "--live")

    assert out == [Recruitment.objects.get(state="open").address]
    assert "Total cost with fees" in said
    assert ("Amazon closed MTurk" in said) == (route.name == "mturk")


def test_sync_and_pay_follow_a_sandbox_launch_into_its_copy(on_mturk):
    on_mturk.load()
    run("launch", "study", "--on", "mturk")
    on_mturk.recruitment = Recruitment.objects.get()
    worker = on_mturk.accept("AW1").submit()
    on_mturk.accept("AW2").finish()

    listed, summary = run("sync", "study")[0]
    assert listed.startswith("AW2: Finished here, but not on the platform. Ask them")
    assert summary == "study-rehearsal: 1 submission (1 submitted), 1 mismatch."
    assert run("pay", "study")[0][0] == "study-rehearsal: --yes would send $0.80"
    assert worker.received == []

    assert run("pay", "study", "--yes")[0][-1] == "study-rehearsal: $0.80 owed, $0.80 paid."
    assert worker.received == [BASE, BONUS]


def test_pay_fails_loudly_and_keeps_showing_what_is_unknown(route):
    route.open().accept("AW1").submit()
    route.fake.fail(route.fake.bonus_call, "timeout")

    with pytest.raises(CommandError, match="1 payment failed or went unanswered"):
        run("pay", "study", "--yes")

    assert "UNKNOWN: $0.30" in run("pay", "study", "--yes")[0]
    assert run("sync", "study")[0][-1].endswith("1 unknown payment.")


def test_a_missing_token_is_named(on_prolific, monkeypatch):
    on_prolific.load()
    monkeypatch.delenv("PROLIFIC_API_TOKEN")

    with pytest.raises(CommandError, match="PROLIFIC_API_TOKEN"):
        run("launch", "study", "--on", "prolific")


def test_a_link_is_paid_from_a_file(launch, tmp_path):
    answer(claim(launch(items=ITEMS), "ann"))
    assert "--payout FILE" in run("pay", "study", "--yes")[1]
    assert not Payment.objects.exclude(state="owed").exists()

    run("pay", "study", "--payout", tmp_path / "payout.csv")

    assert "ann,0.80,USD" in (tmp_path / "payout.csv").read_text()
    assert run("pay", "study", "--mark-paid")[0] == ["Marked as paid: $0.80."]


def test_invitations_are_printed_above_the_entry_url(launch):
    link = launch()

    out, _ = run("launch", "study", "--on", "link", "--invitations", "2")

    assert len(out) == 3 and link.token in out[-1]
    assert run("launch", "study", "--on", "link", "--invitations", "2")[0] == out
