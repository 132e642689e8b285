import csv
import io

import pytest

from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from tests.admin.pages import body, listed, make_study, url, words
from tests.results.helpers import exported_file
from tests.support.studies import answer


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def download(console, model, **query):
    return console.get(f"{url(model)}csv/", query)


@pytest.fixture
def study(tmp_path, owner):
    items = [{"id": f"00{n}", "text": f"=SUM({n})", "label": "Yes"} for n in range(1, 5)]
    study = make_study(tmp_path / "pilot", owner, finishers=1, items=items)
    typed = {"answer": ["No"], "sure": ["Certain"], "why": ["=1+1, said worker-ann-0042"]}
    answer(claim(launch_link(study), "worker-ann-0042"), choose=lambda page: typed)
    return study


@pytest.mark.parametrize(
    ("model", "name"), [("response", "responses"), ("rating", "ratings"), ("assignment", "participants")]
)
def test_a_whole_list_is_the_exports_file(console, study, model, name):
    response = download(console, model)

    assert response["Content-Disposition"] == f'attachment; filename="pilot-{name}.csv"'
    assert response.getvalue() == exported_file(study, f"{name}.csv")


@pytest.mark.parametrize(
    ("model", "query", "column", "values"),
    [
        ("response", {"score": "0"}, "answer", ["No", "No"]),
        ("response", {"q": "said", "question": "why"}, "answer", ["'=1+1, said [id removed]"] * 2),
        ("rating", {"q": "unsure", "o": "1"}, "value", ["1", "1"]),
        ("item", {"q": "SUM(3)"}, "item.text", ["'=SUM(3)"]),
    ],
)
def test_a_download_has_the_rows_that_the_list_shows_and_is_safe_to_open(console, study, model, query, column, values):
    page = console.get(url(model), query)
    link = body(page).partition('">Download CSV')[0].rpartition('href="')[2].replace("&amp;", "&")

    assert [row[column] for row in table(console.get(link).getvalue())] == values
    assert len(listed(page)) == len(values)


def test_a_download_is_not_cut_at_the_end_of_a_page(console, owner, tmp_path):
    make_study(tmp_path / "large", owner, items=120)

    assert len(table(download(console, "item", p="2").getvalue())) == 120


def test_rows_of_several_studies_are_offered_one_study_at_a_time(console, owner, study, tmp_path):
    other = make_study(tmp_path / "other", owner, finishers=1)

    assert download(console, "response").context["studies"] == [other, study]
    assert {row["study"] for row in table(download(console, "response", study="other").getvalue())} == {"other"}
    assert "nothing to download" in words(download(console, "response", q="no such words"))
