"""MTurk's requester API, in the protocol that boto3 speaks. A reply has only a few of its optional fields."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.sax.saxutils import escape

from botocore import xform_name

from studyapp.marketplace.accounts import in_cents, in_units
from studyapp.marketplace.exchange import Breach, Refused, Reply, Request, json_reply
from studyapp.marketplace.mturk import rules
from studyapp.marketplace.mturk.market import DAY, PROFILE, SUBMITTED, Assignment, Hit, Market, fee_on, new_id

Json = dict[str, Any]
TARGET = "MTurkRequesterServiceV20170117."
CONTENT_TYPE = "application/x-amz-json-1.1"
ECHOED = ("Title", "Description", "Question", "Keywords", "Reward", "RequesterAnnotation")


class Api(Market):
    """An operation such as `CreateHIT` is served by the method `do_create_hit`."""

    def environment(self) -> dict[str, str | None]:
        return dict.fromkeys(name for name in os.environ if name.startswith("AWS_")) | {
            "MTURK_SUBMIT_URL": self.url,
            "AWS_ENDPOINT_URL_MTURK": self.url,
            "AWS_ACCESS_KEY_ID": "REHEARSAL",
            "AWS_SECRET_ACCESS_KEY": "rehearsal",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def is_api_call(self, request: Request) -> bool:
        return "x-amz-target" in request.headers

    def name_of(self, request: Request) -> str:
        return request.headers["x-amz-target"].removeprefix(TARGET)

    def perform(self, operation: str, request: Request) -> Reply:
        signature = request.headers.get("authorization", "")
        if not signature.startswith("AWS4-HMAC-SHA256 ") or "/us-east-1/mturk-requester/" not in signature:
            raise Breach("The request must be signed for mturk-requester in us-east-1.", status=403)
        serve = getattr(self, f"do_{xform_name(operation)}", None)
        if not serve or request.headers.get("content-type") != CONTENT_TYPE:
            raise Breach(f"This marketplace takes only {CONTENT_TYPE}, and only the calls that studyapp makes.")
        parameters = request.json()
        rules.check(parameters, rules.service_model().operation_model(operation).input_shape, operation)
        return json_reply(serve(parameters) or {}, content_type=CONTENT_TYPE)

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
        shown = rows[start : start + asked.get("MaxResults", 10)]
        # Only an empty page comes without a token.
        return {name: shown, "NumResults": len(shown)} | ({"NextToken": f"p{start + len(shown)}"} if shown else {})

    def do_get_account_balance(self, asked: Json) -> Json:
        return {"AvailableBalance": str(in_units(self.account.balance))}

    def do_create_hit(self, asked: Json) -> Json:
        url = rules.external_url(asked.get("Question", ""))
        hit = Hit(new_id(), asked, url, asked.get("MaxAssignments", 1), time.time() + asked["LifetimeInSeconds"])
        for requirement in hit.requirements:
            rules.check_requirement(requirement)
            if requirement["QualificationTypeId"] not in PROFILE:
                raise Refused("That QualificationType does not exist.", "QualificationTypeDoesNotExist")
        with self.once("CreateHIT", asked, hit.id):
            self.account.require(hit.places * (hit.reward + hit.fee))
            self.records.hits[hit.id] = hit
        return {"HIT": describe_hit(hit)}

    def do_get_hit(self, asked: Json) -> Json:
        return {"HIT": describe_hit(self.hit(asked["HITId"]))}

    def do_list_hits(self, asked: Json) -> Json:
        return self.page("HITs", [describe_hit(hit) for hit in self.hits], asked)

    def do_create_additional_assignments_for_hit(self, asked: Json) -> None:
        hit, more = self.hit(asked["HITId"]), asked["NumberOfAdditionalAssignments"]
        with self.once("CreateAdditionalAssignmentsForHIT", asked, new_id()):
            if hit.places < 10 <= hit.places + more:
                message = "A HIT created with fewer than 10 assignments cannot be extended to 10 or more."
                raise Refused(message, "InvalidMaximumAssignmentsIncrease")
            self.account.require(more * (hit.reward + hit.fee))
            hit.places += more

    def do_update_expiration_for_hit(self, asked: Json) -> None:
        self.hit(asked["HITId"]).expires_at = max(asked["ExpireAt"], time.time())

    def do_list_assignments_for_hit(self, asked: Json) -> Json:
        hit = self.hit(asked["HITId"])
        found = sorted(hit.having(*asked.get("AssignmentStatuses") or SUBMITTED), key=lambda each: each.submitted_at)
        return self.page("Assignments", [describe_assignment(each) for each in found], asked)

    def do_get_assignment(self, asked: Json) -> Json:
        assignment = self.assignment(asked["AssignmentId"])
        return {"Assignment": describe_assignment(assignment), "HIT": describe_hit(self.hit(assignment.hit))}

    def do_approve_assignment(self, asked: Json) -> None:
        self.approve(self._undecided(asked), asked.get("RequesterFeedback", ""))

    def do_reject_assignment(self, asked: Json) -> None:
        assignment = self._undecided(asked)
        assignment.status, assignment.feedback = "Rejected", asked["RequesterFeedback"]

    def do_send_bonus(self, asked: Json) -> None:
        assignment, cents = self.assignment(asked["AssignmentId"]), in_cents(asked["BonusAmount"])
        if not cents:
            raise rules.invalid("BonusAmount must be above zero.")
        if assignment.worker != asked["WorkerId"]:
            raise Refused(f"Assignment {assignment.id} does not exist for this worker.", "AssignmentDoesNotExist")
        with self.once("SendBonus", asked, new_id()):
            self.account.debit(cents + fee_on(cents))
            self.account.record(assignment.worker, assignment.id, "bonus", cents, fee_on(cents), asked["Reason"])

    def do_list_bonus_payments(self, asked: Json) -> Json:
        if "HITId" in asked or "AssignmentId" not in asked:
            raise rules.invalid("This marketplace lists bonuses only by AssignmentId.")
        assignment = self.assignment(asked["AssignmentId"])
        rows = [
            {"WorkerId": each.worker, "AssignmentId": each.submission, "BonusAmount": str(in_units(each.cents))}
            | {"Reason": each.reason, "GrantTime": each.at}
            for each in self.account.payouts
            if each.kind == "bonus" and each.submission == assignment.id
        ]
        return self.page("BonusPayments", rows, asked)

    def _undecided(self, asked: Json) -> Assignment:
        if (assignment := self.assignment(asked["AssignmentId"])).status != "Submitted":
            raise Refused("This operation can be called with a status of: Submitted", "InvalidAssignmentState")
        return assignment


def describe_hit(hit: Hit) -> Json:
    return {name: hit.request[name] for name in ECHOED if name in hit.request} | {
        "HITId": hit.id,
        "HITStatus": hit.status,
        "Expiration": hit.expires_at,
        "MaxAssignments": hit.places,
        "NumberOfAssignmentsAvailable": hit.available,
    }


def describe_assignment(assignment: Assignment) -> Json:
    return {
        "AssignmentId": assignment.id,
        "WorkerId": assignment.worker,
        "HITId": assignment.hit,
        "AssignmentStatus": assignment.status,
        "Answer": _answer_xml(assignment.answer),
    }


def _answer_xml(answer: dict[str, str]) -> str:
    entry = "<Answer><QuestionIdentifier>{}</QuestionIdentifier><FreeText>{}</FreeText></Answer>"
    entries = "".join(entry.format(escape(name), escape(value)) for name, value in answer.items())
    namespace = f"{rules.SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd"
    return f'<QuestionFormAnswers xmlns="{namespace}">{entries}</QuestionFormAnswers>'
