import pytest
from django.test import Client

from annotation.models import Assignment, Participant, Recruitment
from annotation.recruiting.recruitments import close, launch_link
from annotation.studies.rehearsal import make_rehearsal
from tests.participation.views.visitor import enter, start, visit
from tests.support.studies import HEAD, load_folder, write_study


def test_consent_states_the_terms_and_claims_nothing(launch):
    page = enter(launch(head=HEAD + 'description = "On reading."\ncontact = "lab@example.org"\n'))

    assert page.kind == "consent"
    for term in ("A small study", "On reading.", "About 3 min", "$0.50", "$0.10", "10 minutes", "lab@example.org"):
        assert term in page.text
    assert not Assignment.objects.exists() and not Participant.objects.exists()


def test_unpaid_study_promises_no_money(launch):
    page = enter(launch(head="".join(line for line in HEAD.splitlines(True) if not line.startswith("pay"))))

    assert page.kind == "consent" and "$" not in page.text


@pytest.mark.parametrize("ending", ["/", "", "/?participant=", "/?participant=%20&source=mail"])
def test_visitor_with_no_id_is_given_one(launch, ending):
    url = f"/s/{launch(each=1).token}{ending}"

    assert [visit(url).send().kind for _ in range(2)] == ["trial", "trial"]
    assert Participant.objects.count() == 2


def test_declining_stores_nothing(launch):
    assert enter(launch()).send(_decline="1").kind == "declined"
    assert not Assignment.objects.exists() and not Participant.objects.exists()


def test_someone_who_joined_is_never_told_that_nothing_was_stored(launch):
    consent = enter(launch())
    consent.send()

    assert consent.send(_decline="1").kind == "trial"


def test_agreeing_twice_claims_one_slot(launch):
    consent = enter(launch(people=2))

    assert consent.send().action == consent.send().action
    assert Assignment.objects.count() == 1


def test_same_id_resumes_and_then_sees_the_same_code(launch):
    recruitment = launch(people=2, each=4)
    second = start(recruitment, "ann").answer()

    resumed = enter(recruitment, " ann ")
    assert (resumed.position, resumed.stimuli) == ("2", second.stimuli)

    resumed.to_the_end()
    close(recruitment)
    again = enter(recruitment, "ann")
    assert again.kind == "done" and Assignment.objects.get().code in again.text


def test_same_person_is_declined_at_a_second_entry_link(launch):
    first = launch(people=2)
    start(first).to_the_end()

    page = enter(Recruitment.objects.create(study=first.study, recruiter=first.recruiter))

    assert page.kind == "closed" and "already taken part" in page.text
    assert Assignment.objects.count() == 1


def test_full_study_says_so_before_consent_and_after_a_lost_race(launch):
    recruitment = launch(items=1)
    slow = enter(recruitment, "slow")
    start(recruitment, "quick")

    assert (enter(recruitment, "late").kind, slow.send().kind) == ("full", "full")
    assert Participant.objects.get().platform_id == "quick"


def test_closed_study_turns_new_people_away(launch):
    recruitment = launch()
    consent = enter(recruitment)
    close(recruitment)

    assert (enter(recruitment).kind, consent.send().kind) == ("closed", "closed")


def test_changed_consent_is_shown_again(launch, tmp_path):
    old = enter(launch())
    load_folder(write_study(tmp_path / "study", files={"consent.md": "New terms."}))

    new = old.send()

    assert new.kind == "consent" and "New terms." in new.text and "has changed" in new.text
    assert not Assignment.objects.exists()
    assert new.send().kind == "trial"


@pytest.mark.parametrize("participant", ["a" * 201, "a\x00b", "a\nb", "a\x7fb"])
def test_unusable_id_gets_a_page_that_says_so(launch, participant):
    page = enter(launch(), participant)

    assert page.status == 400 and "link is damaged" in page.text


@pytest.mark.parametrize("participant", ["a" * 200, "Zoë 张", 'a&b="c"#<d>+%20'])
def test_id_is_stored_as_given(launch, participant):
    start(launch(), participant)

    assert Participant.objects.get().platform_id == participant


@pytest.mark.parametrize("url", ["/s/abc/", "/p/abc/", "/p/", "/s/a%00b/", "/p/abc/more"])
def test_unknown_address_gets_a_calm_page(db, url):
    page = visit(url)

    assert page.status == 404 and "no study at this address" in page.text


def test_other_methods_are_refused(launch):
    assert Client().put(f"/s/{launch().token}/?participant=ann").status_code == 405


def test_only_a_rehearsal_says_that_it_is_one(launch):
    real = launch()
    copy = launch_link(make_rehearsal(real.study))

    assert all("Rehearsal" in page.text for page in enter(copy).to_the_end())
    assert not any("Rehearsal" in page.text for page in enter(real).to_the_end())
