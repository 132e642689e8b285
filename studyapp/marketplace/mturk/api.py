"""MTurk's requester API, on the wire that boto3 speaks."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.sax.saxutils import escape

from studyapp.marketplace.accounts import in_cents, in_units
from studyapp.marketplace.exchange import Breach, Refused, Reply, Request, json_reply
from studyapp.marketplace.mturk import rules
from studyapp.marketplace.mturk.market import PROFILE, Market
from studyapp.marketplace.mturk.records import DAY, SUBMITTED, Assignment, Hit, fee_on, new_id

Json = dict[str, Any]
TARGET = "MTurkRequesterServiceV20170117."
CONTENT_TYPE = "application/x-amz-json-1.1"
OPERATIONS: dict[str, Callable[["MTurk", Json], Json | None]] = {}
ECHOED = ("Title", "Description", "Question", "Keywords", "Reward", "RequesterAnnotation")


class MTurk(Market):
    largest_page = 100  # MTurk may send fewer results than were asked for.

    def name_of(self, request: Request) -> str:
        return request.headers["x-amz-target"].removeprefix(TARGET)

    def perform(self, operation: str, request: Request) -> Reply:
        signature = request.headers.get("authorization", "")
        if not signature.startswith("AWS4-HMAC-SHA256 ") or "/us-east-1/mturk-requester/" not in signature:
            raise Breach("The request must be signed for mturk-requester in us-east-1.", status=403)
        if operation not in OPERATIONS or request.headers.get("content-type") != CONTENT_TYPE:
            raise Breach(f"This marketplace takes only {CONTENT_TYPE}, for {', '.join(OPERATIONS)}.")
        parameters = request.json()
        rules.check_request(operation, parameters)
        return json_reply(OPERATIONS[operation](self, parameters) or {}, content_type=CONTENT_TYPE)

    def error(self, refusal: Refused) -> Reply:
        kinds = {403: "InvalidSignatureException", 429: "ThrottlingException", 500: "ServiceFault"}
        body = {"__type": kinds.get(refusal.status, "RequestError"), "Message": str(refusal)}
        detail = {"TurkErrorCode": f"AWS.MechanicalTurk.{refusal.code}"} if refusal.code else {}
        return json_reply(body | detail, refusal.status, CONTENT_TYPE)

    @contextmanager
    def once(self, operation: str, asked: Json, made: str) -> Iterator[None]:
        """For 24 hours after a success, the same token is an error and not a replay. Then it is forgotten."""
        key = f"{operation} {asked.get('UniqueRequestToken') or new_id()}"
        used_at, earlier = self.records.tokens.get(key, (-DAY, ""))
        if time.time() < used_at + DAY:
            if operation == "CreateHIT":
                raise Refused(f'The HIT with ID "{earlier}" already exists.', "HitAlreadyExists")
            token = asked["UniqueRequestToken"]
            raise Refused(f"The idempotency token {token} has already been processed, in request {earlier}.")
        yield
        self.records.tokens[key] = (time.time(), made)

    def page(self, name: str, rows: list[Json], asked: Json) -> Json:
        token = asked.get("NextToken", "p0")
        if not token[1:].isdecimal():
            raise rules.invalid("NextToken is not one that MTurk gave out.")
        start = int(token[1:])
        shown = rows[start : start + min(asked.get("MaxResults", 10), self.largest_page)]
        # Only an empty page comes without a token.
        return {name: shown, "NumResults": len(shown)} | ({"NextToken": f"p{start + len(shown)}"} if shown else {})


def operation(name: str) -> Callable[[Callable[[MTurk, Json], Json | None]], object]:
    return lambda function: OPERATIONS.setdefault(name, function)


@operation("GetAccountBalance")
def get_balance(mturk: MTurk, asked: Json) -> Json:
    return {"AvailableBalance": str(in_units(mturk.account.balance))}


@operation("CreateHIT")
def create_hit(mturk: MTurk, asked: Json) -> Json:
    url, now = rules.external_url(asked.get("Question", "")), time.time()
    hit = Hit(new_id(), asked, url, asked.get("MaxAssignments", 1), now, now + asked["LifetimeInSeconds"])
    for requirement in hit.requirements:
        rules.check_requirement(requirement)
        if requirement["QualificationTypeId"] not in PROFILE:
            raise Refused("That QualificationType does not exist.", "QualificationTypeDoesNotExist")
    with mturk.once("CreateHIT", asked, hit.id):
        mturk.account.require(hit.places * (hit.reward + hit.fee))
        mturk.records.hits[hit.id] = hit
    return {"HIT": describe_hit(hit)}


@operation("GetHIT")
def get_hit(mturk: MTurk, asked: Json) -> Json:
    return {"HIT": describe_hit(mturk.hit(asked["HITId"]))}


@operation("ListHITs")
def list_hits(mturk: MTurk, asked: Json) -> Json:
    return mturk.page("HITs", [describe_hit(hit) for hit in mturk.hits], asked)


@operation("CreateAdditionalAssignmentsForHIT")
def add_assignments(mturk: MTurk, asked: Json) -> None:
    hit, more = mturk.hit(asked["HITId"]), asked["NumberOfAdditionalAssignments"]
    with mturk.once("CreateAdditionalAssignmentsForHIT", asked, new_id()):
        if hit.places < 10 <= hit.places + more:
            message = "A HIT created with fewer than 10 assignments cannot be extended to 10 or more."
            raise Refused(message, "InvalidMaximumAssignmentsIncrease")
        mturk.account.require(more * (hit.reward + hit.fee))
        hit.places += more


@operation("UpdateExpirationForHIT")
def update_expiration(mturk: MTurk, asked: Json) -> None:
    mturk.hit(asked["HITId"]).expires_at = max(asked["ExpireAt"], time.time())


@operation("ListAssignmentsForHIT")
def list_assignments(mturk: MTurk, asked: Json) -> Json:
    hit = mturk.hit(asked["HITId"])
    found = sorted(hit.having(*asked.get("AssignmentStatuses") or SUBMITTED), key=lambda each: each.submitted_at)
    return mturk.page("Assignments", [describe_assignment(each, hit) for each in found], asked)


@operation("GetAssignment")
def get_assignment(mturk: MTurk, asked: Json) -> Json:
    assignment = mturk.assignment(asked["AssignmentId"])
    hit = mturk.hit(assignment.hit)
    return {"Assignment": describe_assignment(assignment, hit), "HIT": describe_hit(hit)}


@operation("ApproveAssignment")
def approve_assignment(mturk: MTurk, asked: Json) -> None:
    assignment = mturk.assignment(asked["AssignmentId"])
    overrides = asked.get("OverrideRejection") and time.time() < assignment.submitted_at + 30 * DAY
    if not (overrides and assignment.status == "Rejected"):
        _require_submitted(assignment)
    mturk.approve(assignment, asked.get("RequesterFeedback", ""))


@operation("RejectAssignment")
def reject_assignment(mturk: MTurk, asked: Json) -> None:
    assignment = mturk.assignment(asked["AssignmentId"])
    _require_submitted(assignment)
    assignment.status, assignment.decided_at, assignment.feedback = "Rejected", time.time(), asked["RequesterFeedback"]


def _require_submitted(assignment: Assignment) -> None:
    if assignment.status != "Submitted":
        raise Refused("This operation can be called with a status of: Submitted", "InvalidAssignmentState")


@operation("SendBonus")
def send_bonus(mturk: MTurk, asked: Json) -> None:
    assignment, cents = mturk.assignment(asked["AssignmentId"]), in_cents(asked["BonusAmount"])
    if not cents:
        raise rules.invalid("BonusAmount must be above zero.")
    if assignment.worker != asked["WorkerId"]:
        raise Refused(f"Assignment {assignment.id} does not exist for this worker.", "AssignmentDoesNotExist")
    with mturk.once("SendBonus", asked, new_id()):
        mturk.account.debit(cents + fee_on(cents))
        mturk.account.record(assignment.worker, assignment.id, "bonus", cents, fee_on(cents), asked["Reason"])


@operation("ListBonusPayments")
def list_bonuses(mturk: MTurk, asked: Json) -> Json:
    if ("HITId" in asked) == ("AssignmentId" in asked):
        raise rules.invalid("Give either HITId or AssignmentId.")
    chosen = mturk.hit(asked["HITId"]).assignments if "HITId" in asked else [mturk.assignment(asked["AssignmentId"])]
    ids = {each.id for each in chosen}
    rows = [
        {"WorkerId": each.worker, "AssignmentId": each.submission, "BonusAmount": str(in_units(each.cents))}
        | {"Reason": each.reason, "GrantTime": each.at}
        for each in mturk.account.payouts
        if each.kind == "bonus" and each.submission in ids
    ]
    return mturk.page("BonusPayments", rows, asked)


def describe_hit(hit: Hit) -> Json:
    return {name: hit.request[name] for name in ECHOED if name in hit.request} | {
        "HITId": hit.id,
        "HITTypeId": f"T{hit.id[1:]}",
        "HITGroupId": f"G{hit.id[1:]}",
        "HITStatus": hit.status,
        "CreationTime": hit.created_at,
        "Expiration": hit.expires_at,
        "MaxAssignments": hit.places,
        "AssignmentDurationInSeconds": hit.request["AssignmentDurationInSeconds"],
        "AutoApprovalDelayInSeconds": hit.approval_delay,
        "QualificationRequirements": hit.requirements,
        "NumberOfAssignmentsAvailable": hit.available,
        "NumberOfAssignmentsPending": len(hit.having("Accepted")),
        "NumberOfAssignmentsCompleted": len(hit.having("Approved", "Rejected")),
    }


def describe_assignment(assignment: Assignment, hit: Hit) -> Json:
    decision = {"Approved": "ApprovalTime", "Rejected": "RejectionTime"}.get(assignment.status)
    return ({decision: assignment.decided_at, "RequesterFeedback": assignment.feedback} if decision else {}) | {
        "AssignmentId": assignment.id,
        "WorkerId": assignment.worker,
        "HITId": hit.id,
        "AssignmentStatus": assignment.status,
        "AcceptTime": assignment.accepted_at,
        "SubmitTime": assignment.submitted_at,
        "AutoApprovalTime": assignment.submitted_at + hit.approval_delay,
        "Answer": _answer_xml(assignment.answer),
    }


def _answer_xml(answer: dict[str, str]) -> str:
    entry = "<Answer><QuestionIdentifier>{}</QuestionIdentifier><FreeText>{}</FreeText></Answer>"
    entries = "".join(entry.format(escape(name), escape(value)) for name, value in answer.items())
    namespace = f"{rules.SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd"
    return f'<QuestionFormAnswers xmlns="{namespace}">{entries}</QuestionFormAnswers>'
