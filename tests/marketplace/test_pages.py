import pytest
import requests

from tests.marketplace import mturk_calls
from tests.marketplace.prolific_calls import DONE, call, publish


@pytest.fixture
def press(marketplace):
    """Sends a form as one browser would, and stays on the marketplace."""
    with requests.Session() as session:

        def press(path, method="POST", headers=None, **form):
            url = marketplace.worker_url + path
            return session.request(method, url, data=form, headers=headers, allow_redirects=False)

        yield press


def test_a_researchers_text_stays_text_under_the_rehearsal_mark(mturk, press):
    publish(name="<b>Bold</b>", description="<p>&lt;script&gt;</p>")
    hit = mturk_calls.create(mturk_calls.connect(mturk), Title="<b>Bold</b>")

    for page in (press("/", "GET").text, press(f"/mturk/{hit}", "GET").text):
        assert "&lt;b&gt;Bold" in page and "<b>" not in page and "<script>" not in page
        assert "no real money moves" in page


def test_the_redirect_completes_the_right_workers_submission_once(prolific, press):
    study = publish()
    press(f"/prolific/{study}/start")
    press("/worker")
    press(f"/prolific/{study}/start")

    pages = [press("/submissions/complete?cc=DONE", "GET") for _ in range(2)]

    assert all("Awaiting review" in page.text for page in pages)
    assert [each.status for each in prolific.study(study).submissions] == ["ACTIVE", "AWAITING REVIEW"]


def test_a_blank_code_is_nocode_and_earnings_follow_approval(prolific, press):
    study = publish()
    press(f"/prolific/{study}/start")
    press(f"/prolific/{study}/code", code=" ")
    [submission] = prolific.study(study).submissions
    assert (submission.code, "earnings: $0.00" in press("/", "GET").text) == ("NOCODE", True)

    call("POST", f"/submissions/{submission.id}/transition/", action="APPROVE")

    assert "earnings: $2.00" in press("/", "GET").text


def test_a_code_that_asks_for_a_return_offers_one(prolific, press):
    asking = [{"action": "REQUEST_RETURN", "return_reason": "Consent declined"}]
    study = publish(completion_codes=[DONE, {"code": "NO", "code_type": "NO_CONSENT", "actions": asking}])
    press(f"/prolific/{study}/start")

    assert "Consent declined" in press("/submissions/complete?cc=NO", "GET").text
    press(f"/prolific/{study}/return")
    assert prolific.study(study).available == 2


def test_a_returned_hit_goes_to_the_next_worker(mturk, press):
    hit = mturk_calls.create(mturk_calls.connect(mturk), MaxAssignments=1)
    for path in (f"/mturk/{hit}/accept", f"/mturk/{hit}/return", "/worker", f"/mturk/{hit}/accept"):
        assert press(path).status_code == 303

    first, second = mturk.hit(hit).assignments
    assert (first.status, second.id, second.worker) == ("Returned", first.id, "AREHEARSAL0002")
    assert f"assignmentId={second.id}" in press(f"/mturk/{hit}", "GET").text


def test_bad_requests_get_a_page_that_says_why(prolific, press):
    study = publish()

    assert "no study under way" in press("/submissions/complete?cc=DONE", "GET").text
    assert "does not exist" in press("/mturk/externalSubmit", assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE", a="b").text
    assert press("/nowhere", "GET").status_code == 404
    assert press(f"/prolific/{study}/start", headers={"Origin": "https://example.org"}).status_code == 403
    assert prolific.study(study).submissions == []
