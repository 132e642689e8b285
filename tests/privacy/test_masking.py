"""Every way out of a study hides the same things."""

import json
from importlib import import_module
from io import BytesIO
from zipfile import ZipFile, is_zipfile

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client

from analysis.report.assembly import Report
from annotation.models import Response
from annotation.money import ledger
from annotation.participation.slots import claim
from annotation.privacy import withdrawal
from annotation.results import exclusions, reporting
from annotation.results.export import export_study
from annotation.results.export.upgrading import load_any_export
from tests.admin.pages import listed, url, words
from tests.privacy.traces import TYPED, exports_with
from tests.rationales.loop.studies import give_feedback
from tests.support.exports import column, contents, read
from tests.support.jobs import drain
from tests.support.reports import results_of, table
from tests.support.routes import ITEMS
from tests.support.studies import BLOCK, HEAD, QUESTION, answer, load_folder, write_study

ANN, BO, STRANGER = "5f3c9a1b2d4e6f7a8b9c0d1e", "bo-the-2nd-worker", "A3QZ7K2M9XW1PL"
EMAIL, PHONE, SHOWN = "ann@example.org", "415-555-2671", "help@shop.example"
ITEM = [{"id": "1", "text": f"Write to {SHOWN}.", "label": "Yes", "hidden": EMAIL}]


def viewer_of(study):
    study.viewers.add(user := User.objects.create_user("vic", is_staff=True))
    (client := Client()).force_login(user)
    return client


def write(person, text):
    answer(person, choose=lambda page: {"answer": ["Yes"], "why": [text]})
    return person


def text_of(response):
    assert response.status_code == 200
    content = BytesIO(response.getvalue())
    return (
        b"".join(map(ZipFile(content).read, ZipFile(content).namelist())) if is_zipfile(content) else content.getvalue()
    )


def ways_out(study, person):
    api, typed = f"/api/v1/studies/{study.slug}", Response.objects.get(trial__assignment=person, question="why")
    return [
        *(url("response"), url("response", typed), url("assignment", person)),
        *(f"{url(model)}csv/?study={study.slug}" for model in ("response", "assignment")),
        *(url("study", study, name) for name in ("responses", "export", "report-zip")),
        *(f"{api}/{name}" for name in ("responses/", "participants/", "export/", "export/responses.csv")),
    ]


@pytest.fixture
def ann(launch):
    link = launch(items=ITEM, people=2, body=TYPED)
    bo, ann = write(claim(link, BO), "Nothing."), claim(link, ANN)
    ann.secrets = [EMAIL, PHONE, STRANGER, BO, ann.token, link.token, bo.code]
    return write(ann, f"Plain words, {SHOWN}, " + ", ".join(ann.secrets))


def test_no_way_out_gives_a_viewer_what_was_pasted_or_an_exclusions_reason(ann, admin_client):
    exclusions.exclude(ann.study.assignments.exclude(pk=ann.pk).get(), "a colleague's cousin")
    reporting.keep_report(ann.study)
    viewer = viewer_of(ann.study)

    seen = {way: text_of(viewer.get(way)).decode(errors="replace") for way in ways_out(ann.study, ann)}

    assert [(way, secret) for way in seen for secret in (*ann.secrets[1:], "cousin") if secret in seen[way]] == []
    masked = f"Plain words, {SHOWN}, [email removed], [phone removed], [id removed], [id removed]"
    assert [way for way in seen if masked not in seen[way]] == [
        f"{url('assignment')}csv/?study=study",
        "/api/v1/studies/study/participants/",
    ]
    assert b"researcher: a colleague's cousin" in text_of(admin_client.get(url("study", ann.study, "responses")))


def test_a_viewers_search_confirms_nothing_that_is_masked(ann, admin_client):
    viewer = viewer_of(ann.study)

    def hits(client, term):
        return len(listed(client.get(url("response"), {"q": term})))

    assert [hits(viewer, term) for secret in ann.secrets for term in (secret, f"plain {secret[:7]}")] == [0] * 14
    assert [hits(viewer, term) for term in ("PLAIN", '"plain words" why', SHOWN)] == [1, 1, 1]
    assert hits(admin_client, EMAIL) == 1
    assert [row.pk for row in listed(viewer.get(url("response"), {"o": "0"}))] == [
        row.pk for row in listed(viewer.get(url("response")))
    ]


def test_identifiers_give_the_original_contact_details_and_a_report_never_does(ann, tmp_path):
    export_study(ann.study, out := tmp_path / "out", identifiers=True)

    assert f"{EMAIL}, {PHONE}, {STRANGER}, [id removed], [id removed]" in column(out, "answer")[-1]
    assert (out / "responses.csv").stat().st_mode & 0o077 == 0
    data = load_any_export(out)
    assert PHONE not in data.responses.to_csv() + json.dumps(Report(data, also_by=["why"]).as_json())


def test_masking_changes_no_score_no_exclusion_and_no_closed_answer(launch, admin_client, tmp_path):
    body = (
        QUESTION.replace('"No"]', f'"No", "{PHONE}"]') + '[[question]]\nname = "why"\nkind = "text"\nlabel = "Who?"\n'
    )
    body += f'gold = {{ column = "hidden" }}\n{BLOCK}[analysis.exclude.lost]\nquestion = "why"\n'
    link = launch(items=ITEM, people=3, body=f'{body}answers = ["{EMAIL}", "bo@example.org"]\n')
    for name, choice, typed in (("yes", "Yes", EMAIL), ("b", PHONE, "bo@example.org"), ("c", "No", "cy@example.org")):
        answer(claim(link, name), choose=lambda page: {"answer": [choice], "why": [typed]})  # noqa: B023
    export_study(link.study, masked := tmp_path / "masked")
    export_study(link.study, whole := tmp_path / "whole", identifiers=True)

    expected = ["Yes", EMAIL, PHONE, "bo@example.org", "No", "[email removed]"]
    assert (
        column(masked, "answer") == [row.answer for row in listed(admin_client.get(url("response")))][::-1] == expected
    )
    assert column(masked, "excluded", "participants.csv") == ["0", "0", "1"]
    assert Report(load_any_export(masked)).as_json() == Report(load_any_export(whole)).as_json()


def test_a_reports_sample_of_critiques_is_masked_although_the_export_has_identifiers(study, tmp_path):
    give_feedback(study, description=f"Ask {EMAIL} why.")
    drain("revise")
    export_study(study, out := tmp_path / "out", identifiers=True)

    samples = table(Report(load_any_export(out)).as_json(), "feedback-samples", "description")

    assert {text for (text,) in samples} == {"Ask [email removed] why."}


def test_contact_details_in_a_critique_reach_no_model_page_or_export(study, model, admin_client, tmp_path):
    give_feedback(study, screens=1, description=f"Ask {EMAIL} why.")
    model.reply = lambda body: f"1. Ask {EMAIL}."  # As if it had been sent whole, which an earlier release did.
    drain("revise")

    assert EMAIL not in json.dumps(model.requests[0])
    assert exports_with(EMAIL, study, tmp_path / "out") == []
    holders = {"responses.csv", "feedback.csv", "generations.csv", "model_calls.jsonl"}
    assert set(exports_with(EMAIL, study, tmp_path / "out", identifiers=True)) == holders
    for name in ("feedback", "generation"):
        rows = listed(page := admin_client.get(url(name)))
        shown = words(page) + "".join(words(admin_client.get(url(name, row))) for row in rows[:2])
        assert "[email removed]" in shown and EMAIL not in shown


def test_an_allowlist_is_not_in_an_export_or_a_viewers_folder(admin_client, tmp_path):
    study = load_folder(write_study(tmp_path / "study", head=f'{HEAD}recruit = {{ allowlist = ["{ANN}"] }}\n'))

    assert exports_with(ANN, study, tmp_path / "out") == []
    assert exports_with(ANN, study, tmp_path / "out", identifiers=True) == ["study/study.toml"]
    folders = [text_of(client.get(url("study", study, "folder"))) for client in (viewer_of(study), admin_client)]
    assert [ANN.encode() in folder for folder in folders] == [False, True]


@pytest.fixture
def gone(launch):
    """Of three people in two arms, one withdraws with 3 right and one with 1."""
    link = launch(items=ITEMS, people=2, body=f'[[arm]]\nname = "calm"\n[[arm]]\nname = "tense"\n{QUESTION}{BLOCK}')
    people = [claim(link, name) for name in ("ann", "bo", "cy")]
    for person, screens in zip(people, (None, 1, None), strict=True):
        answer(person, screens)
    for person in people[:2]:
        withdrawal.withdraw(person)
    return people[0]


def test_an_export_keeps_no_condition_time_or_bonus_of_a_withdrawer(gone, tmp_path):
    export_study(gone.study, out := tmp_path / "out")

    theirs = read(out, "participants.csv")[0]
    kept = {"participant", "kind", "state", "excluded", "exclusion_reason", "study", "version", "recruiter"}
    assert {name for name, cell in theirs.items() if cell} == kept | {"screens_answered", "person"}
    assert theirs["person"] == theirs["participant"]
    naming = [name for name, content in contents(out).items() if gone.pseudonym.encode() in content]
    assert naming == ["participants.csv", "payments.csv"]
    first, *others = read(out, "payments.csv")
    assert list(first.values()) == [gone.pseudonym, "", "base", "0.50", "USD", "owed", "1", "", ""]
    assert {row["participant"] for row in others} == {gone.study.assignments.completers().get().pseudonym}
    assert ("withdrawn", 2) in table(results_of(gone.study), "flow", "reason", "n")


def test_an_owner_can_still_pay_a_withdrawer_and_a_viewer_sees_nothing_of_them(gone, admin_client, tmp_path):
    viewer = viewer_of(gone.study)
    export_study(gone.study, out := tmp_path / "out", identifiers=True)

    owed = [(row["platform_id"], row["amount"], row["created_at"]) for row in read(out, "payments.csv")[:3]]
    assert owed == [("ann", "0.50", ""), ("ann", "0.30", ""), ("bo", "0.10", "")]
    assert "Bonus $0.30" in words(admin_client.get(url("assignment", gone)))
    page = words(viewer.get(url("assignment", gone)))
    assert [said for said in ("$", "calm", "tense", f"{gone.started_at:%Y-%m-%d}") if said in page] == []
    assert gone not in [row for arm in ("calm", "tense") for row in listed(viewer.get(url("assignment"), {"arm": arm}))]
    progress = viewer.get("/api/v1/studies/study/progress/").json()
    assert (progress["people"]["withdrawn"], progress["money"][0]["owed"]) == (2, "1.70")
    assert [arm["withdrawn"] for arm in progress["arms"].values()] == [0, 0]


def test_upgrading_erases_the_condition_of_earlier_withdrawers_and_lets_earlier_marks_be_undone(gone):
    stays = gone.study.assignments.completers().get()
    gone.study.assignments.update(cell=stays.cell, arm=stays.arm, screens=stays.screens)
    by_hand, by_platform = stays.payments.order_by("pk")
    ledger.mark_paid(by_hand, "In cash")
    ledger.settle(by_platform, ["owed"], reason="the platform shows it")
    stays.payments.update(undo_to="")

    for step in import_module("annotation.migrations.0009_earlier_marks_and_withdrawals").Migration.operations:
        step.code(apps, None)

    conditions = gone.study.assignments.order_by("pk").values_list("arm", "cell", "screens")
    assert list(conditions) == [("", "", []), ("", "", []), (stays.arm, stays.cell, stays.screens)]
    assert list(stays.payments.order_by("pk").values_list("undo_to", flat=True)) == ["owed", ""]
