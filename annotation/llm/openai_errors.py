"""What a chat server's error means for one call, and for the run."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from annotation.llm.exchange import Reply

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
UNSUPPORTED = re.compile(r"unsupported_(parameter|value)|unknown_parameter")


@dataclass(frozen=True)
class Problem:
    status: int
    message: str
    kind: str  # The code and the type together: servers disagree on which holds what.
    parameter: str

    @classmethod
    def read(cls, status: int, body: Any) -> "Problem":
        body = body[0] if isinstance(body, list) and body else body
        error = body.get("error", body) if isinstance(body, dict) else body
        if not isinstance(error, dict):
            error = {"message": error}
        message = " ".join(str(error.get("message") or error.get("detail") or "").split())[:LONGEST_MESSAGE]
        if status == 200 and re.fullmatch("[45][0-9][0-9]", str(error.get("code"))):  # As some proxies report it.
            status = int(error["code"])
        return cls(status, message, f"{error.get('code')} {error.get('type')}", str(error.get("param") or ""))

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(f"{self.kind} {self.message}"))

    def blames(self, parameter: str) -> bool:
        """Whether the server turned the request down because of this parameter."""
        if self.status not in (400, 422) or self.says(TOO_LONG) or self.ran_out_of_tokens:
            return False
        if self.parameter:
            return self.parameter == parameter
        return bool(re.search(rf"\b{re.escape(parameter)}\b", self.message))

    @property
    def ran_out_of_tokens(self) -> bool:
        return "output limit was reached" in self.message

    def explained(self, advice: str) -> str:
        return f"{advice} The server said: HTTP {self.status} {self.message}".strip()


def reply_to(problem: Problem, headers: Mapping[str, str]) -> Reply:
    if advice := _reason_to_stop(problem):
        return Reply("failed", error=problem.explained(advice), remedy="stop")
    if problem.status == 413 or (problem.status < 500 and problem.says(TOO_LONG)):
        advice = "The prompt is too long for this model. Shorten it, or give the server a larger context."
        return Reply("failed", error=problem.explained(advice))
    if FILTERED.search(problem.kind):
        return Reply("refused", error=problem.explained("The provider's content filter blocked the prompt."))
    if problem.ran_out_of_tokens:
        return Reply("truncated", error=problem.explained("The reply was cut off. Raise max_tokens."))
    return _passing(problem, retry_after(headers)) or Reply("failed", error=problem.explained("The call was rejected."))


def _reason_to_stop(problem: Problem) -> str:
    if problem.status == 402 or NO_MONEY.search(problem.kind) or _out_of_credit(problem):
        return "The account has no quota or credit left. Add credit or raise its limit, then run again."
    if problem.status == 401 or problem.says(BAD_KEY):
        return "The server did not accept the API key. Check OPENAI_API_KEY."
    if problem.status == 403 and not FILTERED.search(problem.kind):
        return "This API key may not use this model. Check OPENAI_API_KEY and the model's name."
    if problem.status in (404, 405, 410, 501) or "model_not_found" in problem.kind or problem.parameter == "model":
        return "The model was not found. Check its name, and OPENAI_BASE_URL, which usually ends in /v1."
    if UNSUPPORTED.search(problem.kind):
        return "The model does not take one of the study's settings. Change the setting, or choose another model."
    return ""


def _out_of_credit(problem: Problem) -> bool:
    """Google words its limit for each minute like OpenAI's empty account, but says when to come back."""
    return problem.says(NO_MONEY_MESSAGE) and "retry in" not in problem.message


def _passing(problem: Problem, wait: float | None) -> Reply | None:
    if problem.status == 429 or (problem.status in (503, 529) and wait is not None):
        error = problem.explained("The server's rate limit was reached.")
        return Reply("failed", error=error, remedy="slow_down", retry_after_seconds=wait)
    if problem.status in (200, 408, 409, 425) or problem.status >= 500:
        return Reply("failed", error=problem.explained("The server failed."), remedy="retry", retry_after_seconds=wait)
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds, from milliseconds, seconds or a date."""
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
