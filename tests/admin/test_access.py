import pytest
from django.contrib.auth.models import User

from annotation.models import Assignment, Event, Item, Rating, Response, Study
from annotation.studies.rehearsal import make_rehearsal
from tests.admin.pages import MODELS, body, listed, make_study, nothing_written, pages_of, url, words


@pytest.fixture
def mine(tmp_path, owner):
    return make_study(tmp_path / "mine", owner, finishers=1)


@pytest.fixture
def theirs(tmp_path, db):
    return make_study(tmp_path / "undisclosed", User.objects.create_user("theo", is_staff=True), finishers=1)


@pytest.mark.parametrize("model", MODELS)
def test_lists_and_their_filters_hold_only_own_studies(console, admin_client, mine, theirs, model):
    page = console.get(url(model))

    assert "undisclosed" not in body(page)
    assert "undisclosed" in body(admin_client.get(url(model)))
    assert 0 < len(listed(page)) == len(listed(admin_client.get(url(model)))) / 2


@pytest.mark.parametrize("model", MODELS[1:])
def test_filtering_by_another_researchers_study_finds_nothing(console, theirs, model):
    page = console.get(url(model), {"study": "undisclosed"})

    assert listed(page) == []
    assert "question=sure" not in body(page)


def test_no_page_shows_a_token_or_a_platform_id(admin_client, mine):
    token = mine.assignments.get().token

    for page in [*pages_of(mine), *map(url, MODELS)]:
        html = body(admin_client.get(page))
        assert token not in html
        assert "worker-0" not in html


@pytest.mark.parametrize("lookup", ["token__startswith", "participant__platform_id", "study__owners__password__gt"])
def test_a_url_cannot_filter_on_a_hidden_column(console, mine, lookup):
    assert console.get(url("assignment"), {lookup: "a"}).status_code == 400


@pytest.mark.parametrize("model", [Study, Assignment, Response, Rating, Item])
def test_a_superuser_cannot_add_edit_or_delete(admin_client, mine, model):
    name, row = model._meta.model_name, model.objects.earliest("pk")
    delete_selected = {"action": "delete_selected", "_selected_action": row.pk, "post": "yes"}

    with nothing_written():
        assert admin_client.post(url(name, row), {"answer": "No", "title": "Edited"}).status_code == 405
        assert admin_client.post(url(name), delete_selected).status_code == 405
        assert admin_client.post(f"{url(name)}add/").status_code == 404
        assert admin_client.post(f"{url(name)}{row.pk}/delete/", {"post": "yes"}).status_code == 404


def test_an_owner_can_hand_over_a_study_with_its_rehearsals(console, owner, mine):
    colleague, rehearsal = User.objects.create_user("cleo", is_staff=True), make_rehearsal(mine)

    page = console.post(
        url("study", mine, "members"), {f"user-{colleague.pk}": "owner", f"user-{owner.pk}": "none"}, follow=True
    )

    assert "No studies yet" in words(page)
    assert set(colleague.studies.all()) == {mine, rehearsal}
    assert Event.objects.filter(after="owners changed", actor="olga", reason="from olga to cleo").count() == 2


def test_an_owner_cannot_leave_a_study_with_no_owner(console, owner, mine):
    assert "Choose at least one owner" in words(
        console.post(url("study", mine, "members"), {f"user-{owner.pk}": "viewer"})
    )
    assert list(mine.owners.all()) == [owner]


def test_only_those_who_manage_accounts_see_them(console, admin_client):
    assert "/admin/auth/user/" not in body(console.get(url("study")))
    assert console.get("/admin/auth/user/").status_code == 403
    assert "/admin/auth/user/" in body(admin_client.get(url("study")))


def test_an_account_added_in_the_admin_can_log_in(admin_client, client):
    password = "a long pass phrase"
    assert admin_client.get("/admin/auth/user/add/").context["adminform"].form["is_staff"].value()
    new = {"username": "nina", "password1": password, "password2": password, "is_staff": "on"}
    assert admin_client.post("/admin/auth/user/add/", new, follow=True).status_code == 200

    page = client.post("/admin/login/", {"username": "nina", "password": password}, follow=True)

    assert "No studies yet" in words(page)
