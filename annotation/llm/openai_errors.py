"""What a chat server's error means for one call, and for the run."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from annotation.llm.exchange import LIMIT_PARAMETERS, Reply

LONGEST_MESSAGE = 500
NO_MONEY = re.compile(r"insufficient_quota|credit_balance|billing_\w+|(spend|usage)_limit_exceeded")
NO_MONEY_MESSAGE = re.compile(r"exceeded your current quota|credit balance is too low", re.I)
BAD_KEY = re.compile(r"invalid_api_key|(incorrect|invalid) api key|api key not valid", re.I)
TOO_LONG = re.compile(
    r"context[_ ](length|size|window)|exceed the configured limit|request too large|prompt is too long"
    r"|string_above_max_length",
    re.I,
)
FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt")
MODERATED = re.compile(r"flagged|moderation", re.I)
TOO_LARGE = re.compile(r"too (large|high|big)|at most|less than|maximum|exceed|range|<=|, which is the max", re.I)
NO_MEDIA = re.compile(
    r"(?:image|audio)(?:s|_url| inputs?)? (?:is|are) (?:not|only) supported|not a multi-?modal|required for image input"
    r"|support (?:\w+ )?(?:image|vision|audio|multi-?modal)|unknown variant .(?:image_url|input_audio)"
    r"|either text or image_url",
    re.I,
)
NO_ROUTE = re.compile(r"no (endpoints|allowed providers)", re.I)
WAIT = re.compile(r'(?:"retryDelay": "|retry in )(\d{1,9}(?:\.\d{1,12})?)(m?)s')
DAILY_QUOTA = re.compile(r'"quotaId": "\w*PerDay')
UNSUPPORTED = re.compile(r"unsupported_(parameter|value)|unknown_parameter")


@dataclass(frozen=True)
class Problem:
    status: int
    message: str
    kind: str  # The code and the type together: servers disagree on which holds what.
    parameter: str
    details: str = ""  # As JSON: what Google and OpenRouter add to an error.

    @classmethod
    def read(cls, status: int, body: Any) -> "Problem":
        body = body[0] if isinstance(body, list) and body else body
        error = body.get("error", body) if isinstance(body, dict) else body
        if not isinstance(error, dict):
            error = {"message": error}
        message = " ".join(str(error.get("message") or error.get("detail") or "").split())[:LONGEST_MESSAGE]
        if status == 200 and re.fullmatch("[45][0-9][0-9]", str(error.get("code"))):  # As some proxies report it.
            status = int(error["code"])
        details = json.dumps([error.get("details"), error.get("metadata")])
        return cls(status, message, f"{error.get('code')} {error.get('type')}", str(error.get("param") or ""), details)

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(f"{self.kind} {self.message}"))

    def names(self, parameter: str) -> bool:
        if self.parameter:
            return parameter in (self.parameter.partition(".")[0], self.parameter.removeprefix("top_"))
        return bool(re.search(rf"\b(?:top_)?{re.escape(parameter)}\b", self.message))

    def blames(self, parameter: str) -> bool:
        """Whether the server turned the request down because of this parameter."""
        return self.status in (400, 422) and self.names(parameter)

    @property
    def is_vague(self) -> bool:
        """Whether a parameter could be the cause, although none is named."""
        return self.has_no_route or (self.status in (400, 422) and not _reason_to_stop(self))

    @property
    def has_no_route(self) -> bool:
        """Whether OpenRouter found no provider that takes every parameter, or none that stores nothing."""
        return self.status in (404, 503) and self.says(NO_ROUTE)

    @property
    def refuses_media(self) -> bool:
        return self.says(NO_MEDIA) and not self.is_moderated

    @property
    def is_moderated(self) -> bool:
        flagged = self.status == 403 and (self.says(MODERATED) or '"flagged_input"' in self.details)
        return flagged or bool(FILTERED.search(self.kind))

    @property
    def limit_is_too_large(self) -> bool:
        return any(map(self.blames, LIMIT_PARAMETERS)) and self.says(TOO_LARGE) and not self.says(TOO_LONG)

    @property
    def wait_seconds(self) -> float | None:
        found = WAIT.search(f"{self.details} {self.message}")
        return float(found[1]) / (1000 if found[2] else 1) if found else None

    def explained(self, advice: str) -> str:
        return f"{advice} The server said: HTTP {self.status} {self.message}".strip()


def reply_to(problem: Problem, headers: Mapping[str, str]) -> Reply:
    if problem.is_moderated:
        return Reply("refused", error=problem.explained("The provider's content filter blocked the prompt."))
    if "output limit was reached" in problem.message:
        return Reply("truncated")
    if problem.limit_is_too_large:
        advice = "The model does not allow so long a reply. Lower max_tokens, or the limit that study.toml sets."
        return Reply("failed", error=problem.explained(advice), remedy="stop", is_over_limit=True)
    if advice := _reason_to_stop(problem):
        return Reply("failed", error=problem.explained(advice), remedy="stop")
    if problem.status == 413 or (problem.status < 500 and problem.says(TOO_LONG)):
        advice = "The prompt is too long for this model. Shorten it, or give the server a larger context."
        return Reply("failed", error=problem.explained(advice), is_over_limit=True)
    wait = problem.wait_seconds if (asked := retry_after(headers)) is None else asked
    if problem.status == 429 or (problem.status in (503, 529) and wait is not None):
        error = problem.explained("The server's rate limit was reached.")
        return Reply("failed", error=error, remedy="slow_down", retry_after_seconds=wait)
    if problem.status in (200, 408, 409, 425) or problem.status >= 500:
        return Reply("failed", error=problem.explained("The server failed."), remedy="retry", retry_after_seconds=wait)
    return Reply("failed", error=problem.explained("The call was rejected."))


def _reason_to_stop(problem: Problem) -> str:
    if problem.status == 429 and DAILY_QUOTA.search(problem.details):
        return "The account's quota for the day is used up. Run again tomorrow, or raise the quota."
    # Google words its rate limit like an empty account, but says when to come back.
    is_out_of_credit = problem.says(NO_MONEY_MESSAGE) and problem.wait_seconds is None
    if problem.status == 402 or NO_MONEY.search(problem.kind) or is_out_of_credit:
        return "The account has no quota or credit left. Add credit or raise its limit, then run again."
    if problem.status == 401 or problem.says(BAD_KEY):
        return "The server did not accept the API key. Check OPENAI_API_KEY."
    if problem.status == 403:
        return "This API key may not use this model. Check OPENAI_API_KEY and the model's name."
    if problem.has_no_route:
        return (
            "No provider of this model takes all the study's settings and stores no prompts. Check the model's name, "
            'remove a setting, or allow storage with: parameters = { provider = { data_collection = "allow" } }.'
        )
    if problem.status in (404, 405, 410, 501) or "model_not_found" in problem.kind or problem.parameter == "model":
        return "The model was not found. Check its name, and OPENAI_BASE_URL, which usually ends in /v1."
    if UNSUPPORTED.search(problem.kind):
        return "The model does not take one of the study's settings. Change the setting, or choose another model."
    return ""


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Read the wait that a server asks for, in seconds. It may be given in milliseconds, seconds or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0)
    if not (when := _date(headers.get("retry-after", ""))):
        return None
    # Measured on the server's own clock where it gives one, since ours may be wrong.
    return max((when - (_date(headers.get("date", "")) or datetime.now(UTC))).total_seconds(), 0)


def _date(text: str) -> datetime | None:
    try:
        when = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return when if when.tzinfo else when.replace(tzinfo=UTC)
