import csv
import io
import json
from zipfile import ZipFile

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.api import exports, guards
from annotation.core.rate_limits import Rate
from annotation.models import Event
from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.results import exclusions
from annotation.results.export.files import TABLES
from tests.access.lab import MARK, WORKER, text_of, with_token
from tests.admin.pages import make_study
from tests.results.helpers import exported_file
from tests.support.jobs import drain
from tests.support.studies import answer
from tests.support.sweeps import sweep

STUDY = f"/api/v1/studies/{MARK}"


def read_all(api, url, **query):
    page = api.get(url, query).json()
    yield from page["results"]
    while page["next"]:
        page = api.get(page["next"]).json()
        yield from page["results"]


def same_as_export(api, study, name, limit):
    """Returns the number of rows."""
    exported = list(csv.DictReader(io.StringIO(exported_file(study, name, raw=True).decode())))
    paged = list(read_all(api, f"/api/v1/studies/{study.slug}/{name.removesuffix('.csv')}/", limit=limit))
    assert [list(row) for row in paged] == [list(row) for row in exported]
    for got, written in zip(paged, exported, strict=True):
        numbers = {key: float(written[key]) for key, value in got.items() if isinstance(value, int | float)}
        assert got == {key: text or None for key, text in written.items()} | numbers
    return len(paged)


@pytest.mark.parametrize("limit", sweep(4, 1, 6, 1000))
def test_pages_of_any_size_add_up_to_the_exports_tables(api, lab, fake_openai, limit):
    drain("runmodel")
    answer(claim(launch_link(lab.study), "second"))
    answer(claim(launch_link(lab.study), "third"), screens=1)
    exclusions.exclude(lab.study.assignments.earliest("pk"), "=Careless")

    counts = {name: same_as_export(api, lab.study, name, limit) for name in TABLES}

    assert counts["responses.csv"] == 6 + 18 + 6 + 3
    assert all(
        counts[f"{name}.csv"] for name in ("participants", "ratings", "feedback", "generations", "runs", "payments")
    )


def test_values_have_their_types_and_text_is_not_escaped(api, lab):
    exclusions.exclude(lab.study.assignments.get(kind="human"), "Careless")

    first, _, typed = api.get(f"{STUDY}/responses/", {"limit": 3}).json()["results"]

    assert json.dumps([first[name] for name in ("position", "correct", "excluded", "model")]) == "[1, 1, 1, null]"
    assert first["item"] == first["item.id"] and isinstance(first["item"], str)
    assert typed["answer"] == f"It is {MARK}. I am [id removed]."


def test_answers_that_arrive_between_pages_repeat_and_hide_no_row(api, lab):
    slow = claim(launch_link(lab.study), "slow")
    answer(slow, screens=1)
    answer(claim(launch_link(lab.study), "quick"))
    before = list(read_all(api, f"{STUDY}/responses/"))
    page = api.get(f"{STUDY}/responses/", {"limit": 11}).json()

    answer(slow)

    assert page["results"] + api.get(page["next"]).json()["results"] == before


def test_a_late_page_starts_at_its_own_attempt(api, lab):
    answer(late := claim(launch_link(lab.study), "second"))
    following = api.get(f"{STUDY}/responses/", {"limit": 7}).json()["next"]

    with CaptureQueriesContext(connection) as queries:
        assert len(api.get(following).json()["results"]) == 5

    (reading,) = [query["sql"] for query in queries if '"stimulus_hash"' in query["sql"]]
    assert f'"assignment_id" IN ({late.pk})' in reading


def test_studies_are_paged_and_name_the_callers_role(lab, tmp_path):
    make_study(tmp_path / "veras", lab.viewer)

    found = read_all(with_token(lab.viewer), "/api/v1/studies/", limit=1)

    assert [(one["slug"], one["role"], one["owners"]) for one in found] == [
        (MARK, "viewer", ["olga"]),
        ("veras", "owner", ["vera"]),
    ]


def test_links_use_the_public_address(api, settings):
    settings.PUBLIC_URL = "https://study.example.org"

    following = api.get(f"{STUDY}/responses/", {"limit": 1}).json()["next"]

    assert following.startswith(f"https://study.example.org{STUDY}/responses/?")


def test_progress_has_the_people_the_money_and_the_runs(api):
    progress = api.get(f"{STUDY}/progress/").json()

    assert (progress["people"]["places"], progress["people"]["completed"]) == (3, 1)
    assert progress["coverage"] == {"cells": 3, "full": 1, "partial": 0, "empty": 2}
    assert progress["money"] == [{"currency": "USD", "owed": "0.70", "uncertain": "0.00", "paid": "0.00"}]
    assert [(run["model"], run["state"]) for run in progress["runs"]] == [("openai:fake", "queued")]


def test_a_table_downloads_as_the_export_writes_it(api, lab):
    response = api.get(f"{STUDY}/export/responses.csv", {"raw": "true"}, headers={"Accept": "text/csv"})

    assert response.getvalue() == exported_file(lab.study, "responses.csv", raw=True)


def test_only_an_owners_full_token_exports_identities_and_that_is_logged(api, lab):
    for refused in (with_token(lab.viewer), with_token(lab.owner, full_access=False)):
        assert refused.get(f"{STUDY}/export/", {"identifiers": "true"}).status_code == 403
    assert WORKER not in text_of(api.get(f"{STUDY}/export/"))
    assert not Event.objects.filter(after="identifiers exported").exists()

    archive = ZipFile(io.BytesIO(api.get(f"{STUDY}/export/", {"identifiers": "true"}).getvalue()))

    assert WORKER.encode() in archive.read(f"{MARK}/identifiers.csv")
    assert Event.objects.get(after="identifiers exported").actor == "olga"


def test_bad_requests_are_told_what_to_mend(api):
    of_ratings = api.get(f"{STUDY}/ratings/", {"limit": 1}).json()["next"].partition("?")[2]
    for path, status, remedy in [
        ("responses/?limit=10001", 400, "less than or equal to 10000"),
        ("responses/?limt=5", 400, 'Did you mean "limit"'),
        ("responses/?cursor=x", 400, "Follow `next`"),
        (f"responses/?{of_ratings}", 400, "not from this list"),
        ("responses", 404, "end with a slash"),
        ("export/identifiers.csv", 404, "Choose one of responses.csv"),
    ]:
        response = api.get(f"{STUDY}/{path}")
        assert response.status_code == status and remedy in response.json()["detail"], response.content


def test_an_account_is_throttled_over_all_its_tokens_and_others_are_not(clock, api, lab, monkeypatch):
    monkeypatch.setattr(guards, "REQUESTS", Rate("few", 2, 60))
    assert [api.get(f"{STUDY}/").status_code for _ in range(2)] == [200, 200]

    refused = with_token(lab.owner).get(f"{STUDY}/")

    assert (refused.status_code, refused["Retry-After"]) == (429, "60")
    assert with_token(lab.viewer).get(f"{STUDY}/").status_code == 200
    clock.advance(minutes=1)
    assert api.get(f"{STUDY}/").status_code == 200


def test_downloads_have_a_limit_of_their_own(clock, api, monkeypatch):
    monkeypatch.setattr(exports.Download, "rate", Rate("one", 1, 60))

    assert api.get(f"{STUDY}/export/runs.csv").getvalue()
    assert api.get(f"{STUDY}/export/").status_code == 429
    assert api.get(f"{STUDY}/runs/").status_code == 200
