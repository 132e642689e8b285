import re

import pytest

from annotation.models import Event, Payment, Recruitment, Submission
from annotation.participation.slots import claim
from tests.admin.pages import body, url, words
from tests.recruiting.helpers import REASON, hidden
from tests.support.jobs import drain
from tests.support.routes import BASE, BONUS, ITEMS
from tests.support.studies import answer


def test_a_launch_needs_a_tick_and_launches_only_what_was_shown(admin_client, route):
    page = f"{url('study', route.load(), 'launch')}?on={route.name}"
    shown = admin_client.get(f"{page}&mode=live&places=2")
    assert "Mode Live: this spends real money Places 2" in words(shown)
    assert ("Amazon closed MTurk" in words(shown)) == (route.name == "mturk")
    form = {"mode": "live", "places": "2", "quoted": hidden(shown, "quoted")}

    assert "Tick this box" in words(admin_client.post(page, form))
    assert "costs more than the page showed" in words(admin_client.post(page, form | {"places": "3", "checked": "on"}))
    assert route.listings == []
    for _ in range(2):
        done = admin_client.post(page, form | {"checked": "on"}, follow=True)

    assert [listing.places for listing in route.listings] == [2]
    assert "Add places Pause Close" in words(done)
    assert Event.objects.get(after="launching").actor == "admin"


def test_a_platforms_refusal_is_shown_on_the_page(admin_client, on_prolific):
    on_prolific.open().fake.fail("transition_study", "refuse")

    page = admin_client.post(
        url("study", on_prolific.study, "steer"), {"id": on_prolific.recruitment.pk, "do": "pause"}, follow=True
    )

    assert "Prolific refused" in words(page)
    assert Recruitment.objects.get().state == "open"


def test_sync_preview_and_pay(admin_client, route):
    worker, page = route.open().accept("AW1").submit(), url("study", route.study, "pay")
    assert "$0.80 waits for the platform" in words(admin_client.get(page))

    preview = admin_client.post(page, {"do": "sync"}, follow=True)
    assert "Ready to pay: $0.80 to 1 person Base $0.50" in words(preview)
    for _ in range(2):
        admin_client.post(page, {"do": "release", "ids": hidden(preview, "ids")})
        drain("pay")

    assert worker.received == [BASE, BONUS]


@pytest.mark.parametrize(("choice", "received"), [("again", [BASE, BONUS]), ("seen", [BASE])])
def test_an_unknown_payment_is_prominent_until_someone_resolves_it(admin_client, route, choice, received):
    worker, page = route.open().accept("AW1").submit(), url("study", route.study, "pay")
    route.fake.fail(route.fake.bonus_call, "500")
    route.pay()
    for shown in (page, url("study", route.study)):
        assert re.search(r"\$0.30 .{,20}may or may not", words(admin_client.get(shown)))

    admin_client.post(page, {"do": choice, "payment": route.payment(worker).pk, "reason": "I looked"})
    drain("pay")

    assert worker.received == received
    assert "may or may not" not in words(admin_client.get(page))


def test_a_mismatch_leads_to_its_remedy(admin_client, on_prolific):
    on_prolific.fake.submit(on_prolific.open().accept("<b>AW1").there.id)
    on_prolific.sync()
    page = admin_client.get(url("study", on_prolific.study, "pay"))
    assert "&lt;b&gt;AW1" in body(page) and "did not finish here" in words(page)
    remedy = re.search(r'href="([^"]*)">Resolve', body(page))[1]

    refused = admin_client.post(remedy, {"do": "reject", "message": "Nothing came"})
    assert "100 characters or more" in words(refused) and "Nothing came" in words(refused)
    admin_client.post(remedy, {"do": "reject", "message": REASON, "category": "NO_DATA"})

    assert Submission.objects.get().status == "rejected"
    assert "submitted → rejected" in words(admin_client.get(url("study", on_prolific.study, "audit")))


def test_a_person_is_found_by_id_and_paid_by_hand(admin_client, launch):
    link = launch(items=ITEMS)
    answer(claim(link, "ann"))
    person, page = f"{url('study', link.study, 'settle')}?who=ann", url("study", link.study, "pay")
    assert "no currency sign" in words(admin_client.post(person, {"do": "add", "amount": "$1", "note": "Travel"}))
    admin_client.post(person, {"do": "add", "amount": "1", "note": "Travel"})

    prepared = admin_client.post(page, {"do": "prepare"}, follow=True)
    assert "ann,1.80,USD" in body(admin_client.get(url("study", link.study, "payout")))
    admin_client.post(page, {"do": "mark", "payout": hidden(prepared, "payout")})

    assert set(Payment.objects.values_list("state", flat=True)) == {"paid"}


def test_a_link_has_a_qr_code_and_invitations(admin_client, launch):
    study = launch().study
    admin_client.post(url("study", study, "invitations"), {"ids": "ann\r\nbo\r\n", "count": "3"})

    rows = body(admin_client.get(url("study", study, "invitations"), {"csv": ""})).splitlines()

    assert len(rows) == 4 and re.fullmatch(r"ann,http://testserver/s/\w{32}/,no", rows[1])
    assert admin_client.get(url("study", study, "qr")).content.startswith(b"\x89PNG")
    assert "QR code of the entry link" in body(admin_client.get(url("study", study)))
