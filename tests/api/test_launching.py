import pytest

from annotation.models import Event, Recruitment, Run
from tests.access.lab import logged_in, with_token
from tests.admin.pages import make_study
from tests.support.jobs import drain


@pytest.fixture
def owner(django_user_model, tmp_path, settings):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"  # A proposal calls any address that is not loopback.
    user = django_user_model.objects.create_user("olga", is_staff=True)
    make_study(tmp_path / "fresh", user, items=8)
    return user


@pytest.fixture
def post(owner):
    client = with_token(owner)
    return lambda route, body: client.post(f"/api/v1/studies/fresh/{route}/", body, "application/json")


@pytest.fixture
def live(marketplace, monkeypatch):
    """The stand-ins, taken for the real platforms."""
    monkeypatch.delenv("STUDYAPP_MARKETPLACE_URL")
    return marketplace


def test_without_confirmation_a_launch_is_only_a_proposal(post):
    found = post("launch", {"on": "link"}).json()

    assert found["recruitment"] is None and not Recruitment.objects.exists()
    assert found["proposal"]["facts"]["Cost of the open places"] == "$2.00 to $2.80"


def test_a_link_is_launched_once_however_often_it_is_sent_and_can_be_closed(post, owner, client):
    first, second = (post("launch", {"on": "link", "places": 2, "confirm": True}).json()["recruitment"] for _ in "12")

    assert first == second and (first["state"], first["places"]) == ("open", 2)
    assert with_token(owner).get("/api/v1/studies/fresh/recruitments/").json() == [first]
    assert b'data-page="consent"' in client.get(first["entry_url"], follow=True).content
    assert Event.objects.get(subject="recruitment").actor == "olga"
    assert [post("close", {"recruitment": first["recruitment"]}).json()["state"] for _ in "12"] == ["closed"] * 2


@pytest.mark.parametrize("platform", ["prolific", "mturk"])
def test_a_live_launch_that_is_sent_again_buys_nothing_more(post, live, platform):
    order = {"on": platform, "live": True}
    proposal = post("launch", order).json()["proposal"]
    assert (proposal["places"], proposal["spends"]) == (4, True) and not Recruitment.objects.exists()

    first, second = (post("launch", order | {"places": 3, "confirm": True}).json()["recruitment"] for _ in "12")

    assert first == second and (first["state"], first["places"], first["venue"]) == ("open", 3, "live")
    assert [one.id for one in (*live.prolific.studies, *live.mturk.hits)] == [first["remote_id"]]


@pytest.mark.parametrize(
    ("order", "remedy"),
    [
        ({"on": "link", "confirm": "yes"}, "confirm: Must be true or false"),
        ({"on": "link", "confirm": True, "place": 1}, 'Did you mean "places"'),
        ({"on": "link", "confirm": True, "places": 0}, "places: Ensure"),
        ({"on": "prolific", "confirm": True, "live": True}, "must name its number of places"),
        ({"confirm": True}, "on: This field is required"),
        ("[]", "Send a JSON object"),
        ("{", "JSON parse error"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_an_unclear_order_launches_nothing(post, marketplace, order, remedy):
    response = post("launch", order)

    assert response.status_code == 400 and remedy in response.json()["detail"]
    assert not Recruitment.objects.exists()


def test_a_logged_in_browser_needs_its_csrf_token(owner):
    client = logged_in(owner, enforce_csrf_checks=True)

    response = client.post("/api/v1/studies/fresh/launch/", {"on": "link", "confirm": True}, "application/json")

    assert response.status_code == 403 and not Recruitment.objects.exists()


def test_a_model_runs_only_when_confirmed_and_a_repeat_asks_nothing_again(post, fake_openai):
    estimate = post("runmodel", {"model": "openai:fake"}).json()
    assert (estimate["calls"], estimate["run"], Run.objects.count()) == (8 * 3, None, 0)

    calls = []
    for _ in range(2):
        assert post("runmodel", {"model": "openai:fake", "confirm": True}).json()["run"]["state"] == "queued"
        drain("runmodel")
        calls.append(Run.objects.get().calls)

    assert calls[0] == calls[1] >= 8


def test_a_services_refusal_is_a_conflict_with_its_remedy(post):
    response = post("runmodel", {"model": "nothing", "confirm": True})

    assert response.status_code == 409 and "openai" in response.json()["detail"]
