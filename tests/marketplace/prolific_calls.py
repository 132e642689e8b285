"""Requests to the stand-in for Prolific."""

import os

import requests

DONE = {"code": "DONE", "code_type": "COMPLETED", "actions": [{"action": "MANUALLY_REVIEW"}]}
SCREEN = {"action": "FIXED_SCREEN_OUT_PAYMENT", "fixed_screen_out_reward": 20, "slots": 1}
OUT = {"code": "OUT", "code_type": "FIXED_SCREENOUT", "actions": [SCREEN]}
DRAFT = {
    "name": "Rate texts",
    "description": "<p>Ten minutes.</p>",
    "external_study_url": "https://study.example.org/?p={{%PROLIFIC_PID%}}&s={{%SESSION_ID%}}",
    "prolific_id_option": "url_parameters",
    "total_available_places": 2,
    "estimated_completion_time": 10,
    "reward": 200,
    "completion_codes": [DONE, OUT],
}


def call(method, path, **body):
    headers = {"Authorization": f"Token {os.environ['PROLIFIC_API_TOKEN']}"}
    return requests.request(method, os.environ["PROLIFIC_API_URL"] + path, json=body or None, headers=headers)


def publish(**changes):
    study = call("POST", "/studies/", **DRAFT | changes).json()["id"]
    assert call("POST", f"/studies/{study}/transition/", action="PUBLISH").ok
    return study


def finish(prolific, study, worker="ann", code="DONE"):
    return prolific.submit(prolific.accept(study, worker).id, code).id
