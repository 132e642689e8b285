"""Prolific's researcher API. No write takes an idempotency key, and paying a batch of bonuses again pays it again."""

import csv
import io
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeVar
from urllib.parse import urlencode

from studyapp.marketplace.accounts import in_cents
from studyapp.marketplace.exchange import Breach, Refused, Reply, Request, json_reply
from studyapp.marketplace.prolific import rules
from studyapp.marketplace.prolific.market import HOLDING, Batch, Market, Study, Submission, fee_on, new_id
from studyapp.marketplace.prolific.rules import PROJECT, WORKSPACE, parse

Json = dict[str, Any]
Handler = Callable[..., Json | Reply]
H = TypeVar("H", bound=Handler)
PREFIX = "/api/v1"
TOKEN = "rehearsal-token"
ROUTES: dict[str, tuple[re.Pattern[str], Handler, int]] = {}
MOVES = {
    "PUBLISH": (["UNPUBLISHED"], "ACTIVE"),
    "CANCEL_PUBLISH": (["SCHEDULED"], "UNPUBLISHED"),
    "PAUSE": (["ACTIVE"], "PAUSED"),
    "START": (["PAUSED"], "ACTIVE"),
    "STOP": (["ACTIVE", "PAUSED"], "STOPPED"),
}
STILL_EDITABLE = {"internal_name", "total_available_places", "completion_codes"}
LISTED_FIELDS = ("id", "name", "internal_name", "status", "total_available_places", "reward")
MOST_EXPORTS, LARGEST_PAGE = 2, 100
DEMOGRAPHICS = ["Age", "Sex", "Ethnicity simplified", "Country of birth", "Country of residence", "Nationality"]
DEMOGRAPHICS += ["Language", "Student status", "Employment status"]


class Api(Market):
    def environment(self) -> dict[str, str | None]:
        hidden = dict.fromkeys(["PROLIFIC_WORKSPACE", "PROLIFIC_PROJECT"])
        return hidden | {"PROLIFIC_API_URL": self.url + PREFIX, "PROLIFIC_API_TOKEN": TOKEN}

    def is_api_call(self, request: Request) -> bool:
        return request.path.startswith(PREFIX)

    def name_of(self, request: Request) -> str:
        line = f"{request.method} {request.path.removeprefix(PREFIX)}"
        return next((name for name, (pattern, _, _) in ROUTES.items() if pattern.fullmatch(line)), line)

    def perform(self, operation: str, request: Request) -> Reply:
        if request.headers.get("authorization") != f"Token {TOKEN}":
            raise Refused("Authentication credentials were not provided, or are wrong.", status=401)
        if operation not in ROUTES:
            raise Breach("There is no such endpoint. Paths end in a slash.", status=404)
        if request.body and not request.headers.get("content-type", "").startswith("application/json"):
            raise Breach("The body must be sent as application/json.", status=415)
        _, handler, status = ROUTES[operation]
        result = handler(self, request, *re.findall(r"/([0-9a-f]{24})(?=/)", request.path))
        return result if isinstance(result, Reply) else json_reply(result, status)

    def error(self, refusal: Refused) -> Reply:
        detail = {refusal.code: [str(refusal)]} if isinstance(refusal, Breach) and refusal.code else str(refusal)
        error = {"status": refusal.status, "error_code": 0, "title": "The request failed.", "detail": detail}
        return json_reply({"error": error}, refusal.status)

    def check(self, study: Study) -> rules.Draft:
        draft = parse(rules.Draft, study.request)
        if draft.reward * 60 < rules.LOWEST_HOURLY_CENTS * Decimal(str(draft.estimated_completion_time)):
            raise Breach(f"The reward is under the minimum of {rules.LOWEST_HOURLY_CENTS} cents an hour.", "reward")
        return draft

    def page(self, rows: list[Json], request: Request) -> Json:
        number, size = _number(request, "page", 1), min(_number(request, "page_size", 20), LARGEST_PAGE)
        if number < 1 or (number > 1 and (number - 1) * size >= len(rows)):
            raise Refused("Invalid page.", status=404)
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': number + 1})}"
        links = {"next": {"href": following if number * size < len(rows) else None}}
        return {"results": rows[(number - 1) * size : number * size], "_links": links, "meta": {"count": len(rows)}}


def route(line: str, status: int = 200) -> Callable[[H], H]:
    def register(handler: H) -> H:
        ROUTES[handler.__name__] = (re.compile(line.replace("{id}", "[0-9a-f]{24}")), handler, status)
        return handler

    return register


def _number(request: Request, name: str, default: int) -> int:
    if not (text := request.query.get(name, str(default))).isdecimal():
        raise Breach("A whole number is required.", name)
    return int(text)


def _require_known(given: str, known: str) -> None:
    if given != known:
        raise Refused("The workspace or project was not found.", status=404)


@route("GET /workspaces/")
def list_workspaces(prolific: Api, request: Request) -> Json:
    return prolific.page([{"id": WORKSPACE, "title": "Rehearsal workspace"}], request)


@route("GET /workspaces/{id}/projects/")
def list_projects(prolific: Api, request: Request, workspace: str) -> Json:
    _require_known(workspace, WORKSPACE)
    return prolific.page([{"id": PROJECT, "title": "Rehearsal project", "workspace": WORKSPACE}], request)


@route("GET /workspaces/{id}/balance/")
def balance(prolific: Api, request: Request, workspace: str) -> Json:
    _require_known(workspace, WORKSPACE)
    free, held = prolific.account.balance, sum(study.held for study in prolific.studies)
    return {"currency_code": "USD", "available_balance": free, "total_balance": free + held}


@route("POST /study-cost-calculator/")
def cost(prolific: Api, request: Request) -> Json:
    asked = parse(rules.Estimate, request.json())
    return {"total_cost": asked.total_available_places * (asked.reward + fee_on(asked.reward))}


@route("GET /filters/")
def list_filters(prolific: Api, request: Request) -> Json:
    offered: Json = {
        name: {"type": "range", "min": low, "max": high, "data_type": "date" if isinstance(low, str) else "integer"}
        for name, (low, high) in rules.RANGES.items()
    }
    offered |= {
        name: {"type": "select", "choices": rules.CHOICES.get(name, {})} for name in (*rules.CHOICES, *rules.ID_LISTS)
    }
    return {"results": [{"filter_id": name, "title": _title(name)} | more for name, more in offered.items()]}


@route("GET /filter-sets/")
def list_filter_sets(prolific: Api, request: Request) -> Json:
    return prolific.page([{"id": key} | each for key, each in prolific.filter_sets.items()], request)


@route("GET /filter-sets/{id}/")
def get_filter_set(prolific: Api, request: Request, set_id: str) -> Json:
    if set_id not in prolific.filter_sets:
        raise Refused("The filter set was not found.", status=404)
    return {"id": set_id} | prolific.filter_sets[set_id]


@route("GET /participant-groups/")
def list_groups(prolific: Api, request: Request) -> Json:
    if "workspace_id" not in request.query:
        raise Breach("This parameter is required.", "workspace_id")
    return prolific.page([{"id": key, "name": each["name"]} for key, each in prolific.records.groups.items()], request)


@route("POST /participant-groups/", 201)
def create_group(prolific: Api, request: Request) -> Json:
    asked, group_id = parse(rules.Group, request.json()), new_id()
    _require_known(asked.workspace_id, WORKSPACE)
    prolific.records.groups[group_id] = {"name": asked.name, "members": []}
    return {"id": group_id, "name": asked.name, "workspace_id": WORKSPACE, "participant_count": 0}


@route("GET /participant-groups/{id}/participants/")
def list_members(prolific: Api, request: Request, group_id: str) -> Json:
    return {"results": [{"participant_id": member} for member in prolific.members(group_id)]}


@route("POST /participant-groups/{id}/participants/")
def add_members(prolific: Api, request: Request, group_id: str) -> Json:
    members = prolific.members(group_id)
    members[:] = dict.fromkeys([*members, *parse(rules.Members, request.json()).participant_ids])
    return list_members(prolific, request, group_id)


@route("DELETE /participant-groups/{id}/participants/")
def remove_members(prolific: Api, request: Request, group_id: str) -> Json:
    members, gone = prolific.members(group_id), parse(rules.Members, request.json()).participant_ids
    members[:] = [member for member in members if member not in gone]
    return list_members(prolific, request, group_id)


@route("POST /eligibility-count/")
def eligibility_count(prolific: Api, request: Request) -> Json:
    """An invented figure, which halves with each filter."""
    return {"count": 100_000 >> len(parse(rules.Audience, request.json()).filters)}


@route("POST /studies/", 201)
def create_study(prolific: Api, request: Request) -> Json:
    study = Study(new_id(), request.json())
    _require_known(prolific.check(study).project, PROJECT)
    prolific.records.studies[study.id] = study
    return describe_study(study)


@route("GET /studies/")
def list_studies(prolific: Api, request: Request) -> Json:
    described = map(describe_study, prolific.studies)
    return prolific.page([{name: study.get(name) for name in LISTED_FIELDS} for study in described], request)


@route("GET /studies/{id}/")
def get_study(prolific: Api, request: Request, study_id: str) -> Json:
    return describe_study(prolific.study(study_id))


@route("PATCH /studies/{id}/")
def update_study(prolific: Api, request: Request, study_id: str) -> Json:
    study, changes = prolific.study(study_id), request.json()
    places = prolific.check(Study(study.id, study.request | changes)).total_available_places
    if study.state != "UNPUBLISHED":
        if frozen := set(changes) - STILL_EDITABLE:
            raise Refused(f"A published study cannot change its {', '.join(sorted(frozen))}.")
        if places < study.places:
            raise Refused("The places of a published study can only be increased.")
        if places > study.places:
            prolific.hold(study, places)
            study.state = "ACTIVE" if study.state == "STOPPED" else study.state
    study.request |= changes
    return describe_study(study)


@route("DELETE /studies/{id}/")
def delete_study(prolific: Api, request: Request, study_id: str) -> Json:
    if prolific.study(study_id).state != "UNPUBLISHED":
        raise Refused("Only a draft can be deleted.")
    del prolific.records.studies[study_id]
    return {}


@route("POST /studies/{id}/transition/")
def transition_study(prolific: Api, request: Request, study_id: str) -> Json:
    study, action = prolific.study(study_id), parse(rules.StudyTransition, request.json()).action
    allowed, state = MOVES[action]
    if study.status not in allowed:
        raise Refused(f"A study that is {study.status} cannot take the action {action}.")
    if action == "START" and study.is_out_of_screen_outs:
        raise Refused("The study has reached its limit of screen-outs.")
    prolific.hold(study, study.places if state in ("ACTIVE", "PAUSED") else len(study.having(*HOLDING)))
    study.state = state
    return describe_study(study) | ({"status": "PUBLISHING"} if action == "PUBLISH" else {})


@route("GET /submissions/")
def list_submissions(prolific: Api, request: Request) -> Json:
    if "study" not in request.query:
        raise Breach("This parameter is required.", "study")
    return prolific.page([list_item(each) for each in prolific.study(request.query["study"]).submissions], request)


@route("GET /submissions/{id}/")
def get_submission(prolific: Api, request: Request, submission_id: str) -> Json:
    submission = prolific.submission(submission_id)
    own = {"participant": submission.worker, "entered_code": submission.code, "study_id": submission.study}
    return _shared(submission) | own | {"parent_study_id": None, "bonus_payments": prolific.settled_bonuses(submission)}


@route("POST /submissions/{id}/transition/")
def transition_submission(prolific: Api, request: Request, submission_id: str) -> Json:
    submission, asked = prolific.submission(submission_id), parse(rules.SubmissionTransition, request.json())
    if (submission.status, asked.action) != ("APPROVED", "APPROVE"):
        if submission.status != "AWAITING REVIEW":
            raise Refused(f"A submission that is {submission.status} cannot take the action {asked.action}.")
        if asked.action == "APPROVE":
            prolific.approve(submission)
        else:
            submission.status, submission.feedback = "REJECTED", asked.message
    return get_submission(prolific, request, submission_id)


@route("POST /submissions/{id}/request-return/")
def request_return(prolific: Api, request: Request, submission_id: str) -> Json:
    submission, asked = prolific.submission(submission_id), parse(rules.ReturnRequest, request.json())
    submission.return_requested, submission.feedback = time.time(), " ".join(asked.request_return_reasons)
    return get_submission(prolific, request, submission_id)


@route("POST /submissions/bonus-payments/", 201)
def prepare_bonuses(prolific: Api, request: Request) -> Json:
    asked = parse(rules.Bonuses, request.json())
    ids = {name: each.id for each in prolific.study(asked.study_id).submissions for name in (each.id, each.worker)}
    lines = [line.split(",") for line in asked.csv_bonuses.splitlines()]
    if strangers := [name for name, _ in lines if name not in ids]:
        raise Refused(f"These ids are not from this study: {', '.join(strangers)}.")
    batch, batch_id = Batch([(ids[name], in_cents(amount)) for name, amount in lines]), new_id()
    prolific.records.batches[batch_id] = batch
    amount, fees = sum(cents for _, cents in batch.rows), sum(fee_on(cents) for _, cents in batch.rows)
    return {"id": batch_id, "study": asked.study_id, "amount": amount, "fees": fees, "total_amount": amount + fees}


@route("POST /bulk-bonus-payments/{id}/pay/")
def pay_bonuses(prolific: Api, request: Request, batch_id: str) -> Reply:
    if not (batch := prolific.records.batches.get(batch_id)):
        raise Refused("The batch was not found.", status=404)
    prolific.account.debit(sum(cents + fee_on(cents) for _, cents in batch.rows))
    for submission_id, cents in batch.rows:
        prolific.account.record(prolific.submission(submission_id).worker, submission_id, "bonus", cents, fee_on(cents))
    return Reply(202, b"The bonuses will be paid shortly.", {"Content-Type": "text/plain"})


@route("POST /studies/{id}/demographic-export/")
def demographic_export(prolific: Api, request: Request, study_id: str) -> Reply:
    study, screeners = prolific.study(study_id), parse(rules.Export, request.json()).filters
    if screeners and (selection := request.json()["filters"]) not in study.exports:
        if len(study.exports) >= MOST_EXPORTS:
            raise Refused(f"A study's export can have only {MOST_EXPORTS} different selections of filters.")
        study.exports.append(selection)
    answers = list(dict.fromkeys([*(_title(each.filter_id) for each in screeners), *DEMOGRAPHICS]))
    writer = csv.writer(text := io.StringIO())
    columns = ["Submission id", "Participant id", "Status", "Started at", "Completed at", "Completion code"]
    writer.writerow([*columns, *answers])
    for each in study.submissions:
        cell = "CONSENT_REVOKED" if each.status == "RETURNED" else "SIMULATED"
        times = _moment(each.started_at), _moment(each.completed_at)
        writer.writerow([each.id, each.worker, each.status, *times, each.code, *[cell] * len(answers)])
    return Reply(200, text.getvalue().encode(), {"Content-Type": "text/csv"})


def describe_study(study: Study) -> Json:
    """With the defaults that Prolific fills in, so that a reply differs from the request that made it."""
    codes = [{"actor": "participant"} | each for each in study.request["completion_codes"]]
    defaults: Json = {"project": PROJECT, "filters": [], "filter_set_id": None, "content_warnings": []}
    return defaults | study.request | {"id": study.id, "status": study.status, "completion_codes": codes}


def _title(filter_id: str) -> str:
    return re.sub("[-_]", " ", filter_id).capitalize()


def list_item(submission: Submission) -> Json:
    return _shared(submission) | {"participant_id": submission.worker, "study_code": submission.code}


def _shared(submission: Submission) -> Json:
    times = {name: _moment(getattr(submission, name)) for name in ("started_at", "completed_at", "return_requested")}
    return {"id": submission.id, "status": submission.status} | times


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
