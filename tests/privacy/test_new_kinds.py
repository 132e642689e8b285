"""A kind of question that says it holds free text is private without any other change."""

import pytest

from annotation.engine.questions import KINDS, Question
from annotation.models import Response
from annotation.participation.slots import claim
from annotation.privacy import identities
from annotation.recruiting import recruitments
from annotation.results.masking import MASK
from tests.access.lab import logged_in
from tests.admin.pages import body, url
from tests.privacy.traces import exports_with, tables_with
from tests.support.studies import BLOCK, HEAD, answer

OWN, OTHER, PHONE = "P17zz", "5f3c9a1b2d4e6f7a8b9c0d1e", "415-555-2671"
UNPAID = "".join(line for line in HEAD.splitlines(True) if not line.startswith("pay"))
NOTES = '[[question]]\nname = "notes"\nkind = "notes"\nlabel = "Any notes?"\n' + BLOCK


class Notes(Question):
    """Its cell is JSON, in which a line break becomes a letter that runs into whatever follows."""

    template = "participation/fields/text.html"
    level = "ordinal"
    holds_free_text = True

    def parse(self, asked, values):
        return {"note": values[0], "by_word": {values[0].split()[0]: 1}}


@pytest.fixture
def write(launch, monkeypatch):
    monkeypatch.setitem(KINDS, "notes", Notes)
    link = launch(people=2, body=NOTES, head=UNPAID)

    def write(text):
        answer(claim(link, OTHER), choose=lambda page: {"notes": ["Nothing"]})
        answer(person := claim(link, OWN), choose=lambda page: {"notes": [text]})
        recruitments.close(link)
        return person

    return write


def test_exports_and_pages_mask_every_text_in_its_json(write, tmp_path, admin_client):
    person = write(f"Plainwords\n{OWN}\n{PHONE}")
    pages = [url("response"), url("rating"), url("assignment", person)]

    assert sorted(exports_with("Plainwords", person.study, tmp_path / "out")) == ["ratings.csv", "responses.csv"]
    for secret in (OWN, PHONE):
        assert exports_with(secret, person.study, tmp_path / "out") == []
        assert [page for page in pages if secret in body(admin_client.get(page))] == []


def test_a_viewers_search_finds_its_words_and_nothing_masked(write, django_user_model):
    person = write(f"Plainwords {OWN}")
    person.study.viewers.add(user := django_user_model.objects.create_user("vic", is_staff=True))

    pages = [logged_in(user).get(url("response"), {"q": term}) for term in ("Plainwords", OWN)]

    assert [page.context["cl"].result_count for page in pages] == [person.trials.count(), 0]


@pytest.mark.parametrize("text, secret", [(f"Plainwords\n{OWN}", OWN), (OTHER, OTHER)], ids=["escaped", "in a key"])
def test_erasing_identities_leaves_no_id_in_its_cell_or_its_json(write, text, secret):
    person = write(text)
    assert "response" in tables_with(secret)

    identities.erase(person.study)

    assert tables_with(secret) == []
    assert MASK in Response.objects.filter(trial__assignment=person).first().answer


def test_erasing_identities_finds_an_id_in_a_key_that_the_cell_leaves_out(write, monkeypatch):
    monkeypatch.setattr(Notes, "cell", lambda self, answer: answer["note"])
    person = write(OTHER)

    identities.erase(person.study)

    assert tables_with(OTHER) == []


def test_erasing_identities_keeps_contact_details_as_typed(write):
    person = write(f"Plainwords {PHONE} {OWN}")

    identities.erase(person.study)

    assert Response.objects.filter(trial__assignment=person).first().data["note"] == f"Plainwords {PHONE} {MASK}"
