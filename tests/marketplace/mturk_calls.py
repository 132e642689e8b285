"""Requests to the stand-in for MTurk."""

import boto3
from botocore.config import Config

from studyapp.marketplace.mturk import rules

QUESTION = (
    f'<ExternalQuestion xmlns="{rules.SCHEMAS}/2006-07-14/ExternalQuestion.xsd">'
    "<ExternalURL>{}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>"
)
HIT = {
    "Title": "Rate texts",
    "Description": "Ten minutes",
    "Reward": "1.00",
    "MaxAssignments": 3,
    "LifetimeInSeconds": 3600,
    "AssignmentDurationInSeconds": 600,
    "Question": QUESTION.format("https://study.example.org/?a=1&amp;b=2"),
}


def connect(mturk, seconds=30):
    config = Config(retries={"total_max_attempts": 1}, read_timeout=seconds)
    return boto3.client("mturk", region_name="us-east-1", endpoint_url=mturk.url, config=config)


def create(client, **changes):
    return client.create_hit(**HIT | changes)["HIT"]["HITId"]


def finish(mturk, hit, worker="A1"):
    return mturk.submit({"assignmentId": mturk.accept(hit, worker).id, "code": "<K7>"}).id


def bonus(client, assignment, **changes):
    asked = {"WorkerId": "A1", "AssignmentId": assignment, "BonusAmount": "0.30", "Reason": "Three right"}
    client.send_bonus(**asked | {"UniqueRequestToken": "once"} | changes)
