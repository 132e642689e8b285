from dataclasses import dataclass

from studyapp.marketplace.exchange import Refused, Reply, Request
from studyapp.marketplace.mturk.api import MTurk
from studyapp.marketplace.prolific.api import Prolific


@dataclass(frozen=True)
class Site:
    mturk: MTurk
    prolific: Prolific
    url: str
    study_origin: str


def answer(site: Site, request: Request) -> Reply:
    if (request.method, request.path) != ("POST", "/mturk/externalSubmit"):
        return Reply(404)
    try:
        site.mturk.submit(request.form)
    except Refused as refusal:
        return Reply(400, str(refusal).encode())
    return Reply(200)
