import re

import pytest
from django.contrib.auth.models import User

from annotation.api.base import StudyView
from annotation.core.errors import Refusal
from annotation.core.states import move
from annotation.models import Event, Payment
from annotation.recruiting.proposals import propose
from annotation.recruiting.recruitments import launch_link
from annotation.results import exclusions
from annotation.studies.admin.actions import StudyAction
from annotation.studies.rehearsal import make_rehearsal
from tests.access.lab import MARK, WORKER, logged_in, text_of, with_token
from tests.admin.pages import listed, make_study, url, words
from tests.support.studies import HEAD, load_folder


def test_a_new_page_or_route_is_for_owners_until_it_says_otherwise():
    assert not StudyAction.for_viewers and not StudyView.for_viewers


def test_an_owner_adds_and_removes_a_viewer_and_both_are_logged(lab):
    owner, theo, members = logged_in(lab.owner), logged_in(lab.outsider), url("study", lab.study, "members")

    owner.post(members, {f"user-{lab.outsider.pk}": "viewer"})
    assert "You are a viewer" in words(theo.get(url("study", lab.study)))
    assert "Only an owner of the study can do this" in text_of(theo.get(members))

    owner.post(members, {f"user-{lab.outsider.pk}": "none"})
    assert theo.get(url("study", lab.study)).status_code == 404

    log = words(owner.get(url("study", lab.study, "audit")))
    assert "olga Study viewers changed from vera to theo, vera" in log
    assert "olga Study viewers changed from theo, vera to vera" in log


def test_a_deactivated_account_does_not_count_as_the_last_owner(lab):
    lab.study.owners.add(gone := User.objects.create_user("gone", is_staff=True, is_active=False))

    page = logged_in(lab.owner).post(url("study", lab.study, "members"), {f"user-{lab.owner.pk}": "none"})

    assert "Choose at least one owner" in words(page)
    assert set(lab.study.owners.all()) == {lab.owner, gone}


def test_a_rehearsal_has_the_studys_viewers(lab):
    assert list(make_rehearsal(lab.study).viewers.all()) == [lab.viewer]


def test_a_viewer_cannot_add_a_version(lab, tmp_path):
    with pytest.raises(Refusal, match="is taken"):
        load_folder(tmp_path / MARK, user=lab.viewer)


def test_a_launch_that_turns_away_another_researchers_participants_does_not_name_their_study(lab, tmp_path):
    head = f'{HEAD}recruit = {{ exclude_studies = ["{MARK}", "other"] }}\n'

    proposal = propose(make_study(tmp_path / "later", lab.outsider, head=head), "link")

    assert proposal.facts["Turned away"] == "Anyone who took part in other, 1 other study"


def test_a_viewer_cannot_find_a_person_by_searching_for_their_id_or_code(lab):
    code = lab.study.assignments.get(kind="human").code
    for user, answers, people in ((lab.owner, 2, 1), (lab.viewer, 0, 0)):
        client = logged_in(user)
        assert len(listed(client.get(url("response"), {"q": WORKER[:6]}))) == answers
        assert len(listed(client.get(url("assignment"), {"q": code}))) == people
    assert len(listed(logged_in(lab.viewer).get(url("response"), {"q": "Unsure"}))) == 2


def test_the_log_shows_launches_payments_exclusions_and_exports_of_identities(lab):
    owner, person = logged_in(lab.owner), lab.study.assignments.get(kind="human")
    owner.post(url("study", lab.study, "steer"), {"id": lab.study.recruitments.get().pk, "do": "close"})
    launch_link(lab.study, None, "olga")
    move(person.payments.get(kind="base"), ["owed"], Payment.State.PAID, actor="olga", reason="in cash")
    exclusions.exclude(person, "Wrote a <b> c", "olga")
    assert WORKER in text_of(owner.post(url("study", lab.study, "export-identifiers")))

    log = words(owner.get(url("study", lab.study, "audit")))

    assert re.search(r"olga Link recruitment closed → open", log)
    assert f"olga Base of $0.50 {person.pseudonym} owed → paid in cash" in log
    assert f"olga Participant {person.pseudonym} excluded Wrote a <b> c" in log
    assert "olga Study identifiers exported" in log
    assert "active → completed" not in log
    assert "active → completed" in words(owner.get(url("study", lab.study, "audit"), {"show": "all"}))


def test_the_log_is_paged_in_a_fixed_number_of_queries(lab, django_assert_max_num_queries):
    payment, client = Payment.objects.filter(assignment__study=lab.study).first(), logged_in(lab.owner)
    entry = {"study": lab.study, "subject": "payment", "subject_id": payment.pk, "after": "paid"}
    Event.objects.bulk_create(Event(**entry, reason=f"number {n}.") for n in range(150))

    with django_assert_max_num_queries(14):
        first = words(client.get(url("study", lab.study, "audit")))

    assert "number 149." in first and "number 49." not in first
    assert "number 49." in words(client.get(url("study", lab.study, "audit"), {"page": 2}))


def test_a_token_is_shown_once_stored_as_a_digest_and_stops_when_revoked(lab, client):
    vera = logged_in(lab.viewer)
    secret = vera.post("/admin/tokens/", {"name": "R"}).context["secret"]
    header, token = {"Authorization": f"Bearer {secret}"}, lab.viewer.api_tokens.get()

    assert secret not in text_of(vera.get("/admin/tokens/")) + str(vars(token)) + str(dict(vera.session))
    assert not token.full_access
    assert client.get("/api/v1/studies/", headers=header).status_code == 200
    assert "Never" not in words(vera.get("/admin/tokens/"))

    vera.post(f"/admin/tokens/{token.pk}/revoke/")

    assert "revoked" in client.get("/api/v1/studies/", headers=header).json()["detail"]


def test_a_token_does_not_open_the_admin(lab):
    assert with_token(lab.owner).get("/admin/tokens/").url.startswith("/admin/login/")
