"""Calls MTurk's requester API through boto3."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any
from xml.sax.saxutils import escape

import boto3
from botocore import exceptions
from botocore.config import Config

from annotation.engine.spec.recruit_settings import CENT, Eligibility
from annotation.recruiting.platforms import interface
from annotation.recruiting.platforms.addresses import origin
from annotation.recruiting.platforms.interface import (
    Bonus,
    Busy,
    Estimate,
    Gone,
    Listing,
    Offer,
    PlatformClient,
    Refused,
    Status,
    Submitted,
    Uncertain,
    patiently,
)
from annotation.recruiting.platforms.mturk.variables import ANY_ENDPOINT, ENDPOINT

LIVE_API = "https://mturk-requester.us-east-1.amazonaws.com"
SANDBOX_API = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
NAMESPACE = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/ExternalQuestion.xsd"
LOCALE, APPROVAL_RATE, NUMBER_APPROVED = "00000000000000000071", "000000000000000000L0", "00000000000000000040"
FEE, LARGE_HIT = Decimal("0.2"), 10
LONG_AGO = datetime(2015, 1, 1, tzinfo=UTC)
REPEATED = re.compile(r"idempoten|duplicate|already\s?(been )?(exists|processed|used|sent|paid)", re.IGNORECASE)
MISSING = re.compile(r"does\s?not\s?exist", re.IGNORECASE)
STATUSES: dict[str, Status] = {"Submitted": "submitted", "Approved": "approved", "Rejected": "rejected"}
NEVER_SENT = (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError, exceptions.ParamValidationError)
_SESSION_LOCK = threading.Lock()  # A session is not thread-safe, though its clients are.


class Repeated(Refused):
    """The request's token was used before, so what it asks for has been done."""


class MTurkClient(PlatformClient):
    def __init__(self, sandbox: bool) -> None:
        url, seconds = _api_url(sandbox), interface.TIMEOUT_SECONDS
        self.endpoint = origin(url)
        # By default boto3 sends a request three times.
        config = Config(retries={"total_max_attempts": 1}, connect_timeout=seconds, read_timeout=seconds)
        try:
            with _SESSION_LOCK:
                session = _session(tuple(pair for pair in os.environ.items() if pair[0].startswith("AWS_")))
                self.client = session.client("mturk", region_name="us-east-1", endpoint_url=url, config=config)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise Refused(f"The MTurk client cannot be set up: {error}. Check the AWS_ settings.") from None

    def estimate(self, offer: Offer) -> Estimate:
        if offer.currency != "USD":
            raise Refused(f'MTurk pays only in USD, and the study in {offer.currency}. Set currency = "USD".')
        asked = offer.eligibility
        enforced = Eligibility(asked.countries, min_approval=asked.min_approval, min_submissions=asked.min_submissions)
        _qualifications(enforced)
        rest = replace(asked, countries=(), min_approval=0, min_submissions=0).words
        warnings = [f"MTurk cannot check the requirement to {rest}."] if rest else []
        if enforced.min_approval and not enforced.min_submissions:
            warnings.append("MTurk rates everyone with under 100 submissions at 100%. Consider min_submissions = 100.")
        rate = FEE * (2 if offer.places >= LARGE_HIT else 1)
        fees = max(CENT, (offer.reward * rate).quantize(CENT, ROUND_HALF_UP)) * offer.places
        balance = Decimal(self._call("get_account_balance")["AvailableBalance"])
        return Estimate(enforced.words, fees, FEE, balance, warnings=tuple(warnings))

    def create(self, offer: Offer) -> Listing:
        try:
            return _listing(self._call("create_hit", **_hit(offer))["HIT"])
        except Repeated as repeated:
            named = re.search(r"\b[A-Z0-9]{20,64}\b", str(repeated))
            if found := self.find(offer.token) or (named and self.read(named[0])):
                return found
            raise Uncertain("MTurk has this HIT already, and does not list it yet.") from None

    def find(self, token: str) -> Listing | None:
        hits = self._pages("list_hits", "HITs")
        return next((_listing(hit) for hit in hits if token in hit.get("RequesterAnnotation", "")), None)

    def read(self, listing: str) -> Listing:
        try:
            return _listing(self._call("get_hit", HITId=listing)["HIT"])
        except Refused as refusal:
            if MISSING.search(str(refusal)):
                raise Gone(f"MTurk has no HIT {listing}. If it was deleted, close this listing.") from None
            raise

    def pause(self, listing: str) -> None:
        self._expire(listing, LONG_AGO)

    def resume(self, listing: str, days: int) -> None:
        self._expire(listing, datetime.now(UTC) + timedelta(days=days))

    def close(self, listing: str) -> None:
        self._expire(listing, LONG_AGO)

    def can_extend(self, places: int, total: int) -> bool:
        return places >= LARGE_HIT or total < LARGE_HIT

    def extend(self, listing: str, total: int, days: int, screen_outs: int = 0) -> None:
        # The token names the size that it starts from, so two requests that read the same size add only once.
        if (size := self.read(listing).places or 0) < total:
            more = {"NumberOfAdditionalAssignments": total - size, "UniqueRequestToken": f"{listing[:50]}-{size}"}
            try:
                self._call("create_additional_assignments_for_hit", HITId=listing, **more)
            except Refused:
                if (self.read(listing).places or 0) < total:
                    raise
        self.resume(listing, days)

    def submissions(self, listing: str) -> list[Submitted]:
        found = self._pages("list_assignments_for_hit", "Assignments", HITId=listing)
        return [Submitted(a["AssignmentId"], a["WorkerId"], STATUSES[a["AssignmentStatus"]], _code(a)) for a in found]

    def approve(self, submission: str) -> None:
        try:
            self._call("approve_assignment", AssignmentId=submission)
        except Refused as refusal:
            if self._status(submission) != "Approved":
                raise refusal from None

    def reject(self, submission: str, reason: str, category: str) -> None:
        self._call("reject_assignment", AssignmentId=submission, RequesterFeedback=_plain(reason, 1_024))

    def bonuses(self, submission: str) -> list[Decimal]:
        paid = self._pages("list_bonus_payments", "BonusPayments", AssignmentId=submission)
        return [Decimal(bonus["BonusAmount"]) for bonus in paid]

    def prepare(self, listing: str, bonuses: Sequence[Bonus]) -> Callable[[], None]:
        (bonus,) = bonuses
        whom = {"WorkerId": bonus.worker, "AssignmentId": bonus.submission, "UniqueRequestToken": bonus.token}

        def pay() -> None:
            try:
                self._call("send_bonus", **whom, BonusAmount=f"{bonus.amount:.2f}", Reason=_plain(bonus.reason, 1_024))
            except Repeated:
                pass
            except Busy as busy:  # The token made those tries safe, but it lasts only for a day.
                raise Uncertain(str(busy)) from None
            except Refused as refusal:
                if bonus.token in str(refusal):  # Perhaps a repeat, in words that we do not know.
                    raise Uncertain(str(refusal)) from None
                raise

        return pay

    def _status(self, submission: str) -> str:
        try:
            return str(self._call("get_assignment", AssignmentId=submission)["Assignment"]["AssignmentStatus"])
        except Refused:
            return ""

    def _expire(self, listing: str, at: datetime) -> None:
        try:
            self._call("update_expiration_for_hit", HITId=listing, ExpireAt=at)
        except Repeated:
            if at == LONG_AGO and self.read(listing).phase == "open":
                self._call("update_expiration_for_hit", HITId=listing, ExpireAt=datetime.now(UTC) - timedelta(days=1))

    def _pages(self, operation: str, key: str, **request: Any) -> Iterator[dict[str, Any]]:
        following: dict[str, str] = {}
        while True:
            page = self._call(operation, MaxResults=100, **request, **following)
            yield from page.get(key, ())
            if not page.get("NextToken") or page["NextToken"] == following.get("NextToken"):
                return
            following = {"NextToken": page["NextToken"]}

    def _call(self, operation: str, **request: Any) -> Any:
        return patiently(lambda: self._once(operation, **request))

    def _once(self, operation: str, **request: Any) -> Any:
        try:
            return getattr(self.client, operation)(**request)
        except exceptions.ClientError as error:
            raise _failure(error.response) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise Refused("MTurk needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.") from None
        except NEVER_SENT as error:
            raise Refused(f"{error}. Amazon closed MTurk on 2026-09-30: check AWS_ENDPOINT_URL_MTURK.") from None
        except exceptions.BotoCoreError as error:
            raise Uncertain(f"MTurk did not answer ({type(error).__name__}).") from None
        finally:
            self.client.close()  # A kept connection that the server has closed would fail as uncertain.


@lru_cache(maxsize=1)
def _session(settings: object) -> Any:
    """Make a session, and keep it while the settings stand, because a new one reads all of botocore's data again."""
    return boto3.Session()


def _api_url(sandbox: bool) -> str:
    """Choose the API. A configured host serves both modes, unless it is Amazon's: the sandbox is never live."""
    configured = ENDPOINT.read() or ANY_ENDPOINT.read()
    if configured and origin(configured) not in (LIVE_API, SANDBOX_API):
        return configured
    if origin(configured) == SANDBOX_API and not sandbox:
        raise Refused("AWS_ENDPOINT_URL_MTURK names the sandbox, and this is a live HIT. Unset it.")
    return SANDBOX_API if sandbox else LIVE_API


def _failure(response: Any) -> Exception:
    error, status = response.get("Error", {}), response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
    code, message = response.get("TurkErrorCode") or error.get("Code", ""), error.get("Message", "")
    if status >= 500 or status == 408 or error.get("Code") == "ServiceFault":
        return Uncertain(f"MTurk answered with HTTP {status} ({code}).")
    if status == 429 or "Throttl" in code:
        return Busy("MTurk is limiting requests. Try again in a few minutes.")
    return (Repeated if REPEATED.search(f"{code} {message}") else Refused)(f"MTurk refused ({code}): {message[:500]}")


def _hit(offer: Offer) -> dict[str, Any]:
    page = f"<ExternalURL>{escape(offer.url)}</ExternalURL><FrameHeight>0</FrameHeight>"
    return {
        "Title": _plain(offer.title, 128),
        "Description": _plain(offer.description, 2_000),
        "Keywords": _plain(", ".join(offer.keywords), 1_000),
        "Reward": f"{offer.reward:.2f}",
        "MaxAssignments": offer.places,
        "LifetimeInSeconds": offer.days * 86_400,
        "AssignmentDurationInSeconds": max(30, round(offer.limit_minutes * 60)),
        "AutoApprovalDelayInSeconds": 7 * 86_400,
        "Question": f'<ExternalQuestion xmlns="{NAMESPACE}">{page}</ExternalQuestion>',
        "QualificationRequirements": _qualifications(offer.eligibility),
        "RequesterAnnotation": f"{offer.slug} {offer.token}",
        "UniqueRequestToken": offer.token,
    }


def _qualifications(wanted: Eligibility) -> list[dict[str, Any]]:
    if named := [country for country in wanted.countries if len(country) != 2]:
        raise Refused(f'study.toml, recruit, countries: MTurk needs "{named[0]}" as a two-letter ISO 3166 code.')
    if len(wanted.countries) > 30:
        raise Refused("study.toml, recruit, countries: MTurk takes 30 at most. List fewer.")
    locales = [{"Country": country} for country in wanted.countries]
    tests: list[tuple[object, str, str, dict[str, Any]]] = [
        (locales, LOCALE, "In" if len(locales) > 1 else "EqualTo", {"LocaleValues": locales}),
        (wanted.min_approval, APPROVAL_RATE, "GreaterThan", {"IntegerValues": [wanted.min_approval - 1]}),
        (wanted.min_submissions, NUMBER_APPROVED, "GreaterThanOrEqualTo", {"IntegerValues": [wanted.min_submissions]}),
    ]
    return [
        {"QualificationTypeId": name, "Comparator": comparator, **values, "ActionsGuarded": "Accept"}
        for applies, name, comparator, values in tests
        if applies
    ]


def _listing(hit: dict[str, Any]) -> Listing:
    expired = "Expiration" in hit and hit["Expiration"] <= datetime.now(UTC)
    is_open = hit.get("HITStatus", "Assignable") in ("Assignable", "Unassignable") and not expired
    reward = Decimal(hit["Reward"]) if hit.get("Reward") else None
    return Listing(hit["HITId"], "open" if is_open else "ended", hit.get("MaxAssignments"), reward)


def _code(assignment: dict[str, Any]) -> str:
    """Find the completion code. A pattern is safer than a parser, because the worker's browser writes this XML."""
    found = re.search(r">code</QuestionIdentifier>\s*<FreeText>\s*(\w+)", assignment.get("Answer") or "")
    return found[1] if found else ""


def _plain(text: str, longest: int) -> str:
    """Flatten and shorten text. MTurk refuses control characters, and boto3 does not check lengths."""
    flat = " ".join(re.sub(r"[\x00-\x1f]", " ", text).split())
    return flat if len(flat) <= longest else f"{flat[: longest - 3]}..."
