import os
from unittest import mock

import pytest
import requests

from annotation.core.errors import Refusal
from studyapp.marketplace import rehearsal as module
from studyapp.marketplace.rehearsal import rehearsal
from tests.marketplace import mturk_calls, prolific_calls

HERE, MOVED = "http://127.0.0.1:8000", "http://127.0.0.1:9000"


@pytest.fixture(autouse=True)
def own_environment():
    with mock.patch.dict(os.environ):
        yield


def test_real_credentials_and_addresses_are_out_of_reach(tmp_path):
    names = ["PROLIFIC_API_TOKEN", "PROLIFIC_API_URL", "PROLIFIC_PROJECT", "AWS_PROFILE", "AWS_ACCESS_KEY_ID"]
    names += ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_MTURK"]
    os.environ.update(dict.fromkeys([*names, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"], "the real one"))

    with rehearsal(tmp_path, HERE) as marketplace:
        assert os.environ["AWS_ENDPOINT_URL_MTURK"] == marketplace.url
        assert os.environ["PROLIFIC_API_URL"].startswith(marketplace.url)

    assert "the real one" not in os.environ.values()


def test_a_restart_on_another_port_keeps_studies_pay_and_tokens(tmp_path):
    with rehearsal(tmp_path, HERE) as before:
        study, client = prolific_calls.publish(), mturk_calls.connect(before.stand_ins["mturk"])
        hit = mturk_calls.create(client)
        assignment = mturk_calls.finish(before.stand_ins["mturk"], hit)
        mturk_calls.bonus(client, assignment)

    with rehearsal(tmp_path, MOVED) as after:
        started = requests.post(f"{after.worker_url}/prolific/{study}/start", allow_redirects=False)
        preview = requests.get(f"{after.worker_url}/mturk/{hit}")
        with pytest.raises(Exception, match="already been processed"):
            mturk_calls.bonus(mturk_calls.connect(after.stand_ins["mturk"]), assignment)

    assert [(payout.worker, payout.cents) for payout in after.stand_ins["mturk"].account.payouts] == [("A1", 30)]
    assert started.headers["Location"].startswith(f"{MOVED}/?p=")
    assert f'src="{MOVED}/?a=1&amp;b=2&amp;assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE' in preview.text


def test_a_second_demo_on_the_same_data_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "HANDOVER_SECONDS", 0)

    with rehearsal(tmp_path, HERE), pytest.raises(Refusal, match="already running"), rehearsal(tmp_path, MOVED):
        pass


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / module.FILE).write_text("{")

    with pytest.raises(Refusal, match=r"marketplace\.json is damaged"), rehearsal(tmp_path, HERE):
        pass
    assert (tmp_path / module.FILE).read_text() == "{"
