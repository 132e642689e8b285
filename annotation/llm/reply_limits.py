"""Chooses the limit for each try at a request: more room after a cut-off, and less where a server cannot hold it.

Unless the study sets a limit, a reply that is cut off is asked again with 8,192 more tokens, and later calls start with
that room. The room is halved until the server can hold it. A run stops if a limit cuts off its first 10 replies, and
then 8 more that are drawn from the rest of the study.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from annotation.llm.exchange import ROOM_TO_THINK, Reply, Request
from annotation.llm.reasoning import without_thinking

LEAST_ROOM = 512
MANY_CUT_OFFS = 10


@dataclass
class Limits:
    """The token limits of one request, over its tries."""

    usual: int
    ceiling: int  # The highest that the study allows, and that the server has not turned down.
    sent: int = 0
    cut_at: int = 0


class ReplyLimits:
    """What one run has learnt about the length of its replies."""

    def __init__(self, earlier: Iterable[tuple[str, str]] = ()) -> None:
        """`earlier` has the `limit_setting` and the outcome of the run's calls so far."""
        outcomes = set(earlier)
        self._extra = ROOM_TO_THINK if any(outcome == "truncated" for _, outcome in outcomes) else 0  # For a first try.
        self._sufficient = {setting for setting, outcome in outcomes if outcome == "replied"}
        self._cut_offs: dict[str, list[str]] = {}  # The errors under each limit that no reply has fitted yet.

    @property
    def only_cut_offs(self) -> str:
        """The last error, if a limit has cut off many replies and let none end."""
        return next((errors[-1] for errors in self._cut_offs.values() if len(errors) >= MANY_CUT_OFFS), "")

    def next_limit(self, limits: Limits) -> int:
        return limits.ceiling if limits.cut_at else min(limits.usual + self._extra, limits.ceiling)

    def settle(self, request: Request, limits: Limits, reply: Reply) -> Reply:
        """The reply, with the remedy "adapt" if another limit is worth a try."""
        extra = limits.sent - limits.usual
        if reply.outcome != "failed" and 0 < extra < self._extra:
            self._extra = extra
        if reply.thinks or (reply.outcome == "truncated" and limits.sent < limits.ceiling):
            self._extra = self._extra or ROOM_TO_THINK
        if reply.is_over_limit and extra:
            reply = _after_too_much(limits, reply)
        elif reply.outcome == "truncated":
            reply = _after_cut_off(request, limits, reply)
        self._watch(request, reply)
        return reply

    def _watch(self, request: Request, reply: Reply) -> None:
        setting = request.limit_setting
        if reply.outcome == "replied" or (request.may_be_cut and without_thinking(reply.text)):
            self._sufficient.add(setting)
            self._cut_offs.pop(setting, None)
        elif reply.outcome == "truncated" and not reply.remedy and setting not in self._sufficient:
            self._cut_offs.setdefault(setting, []).append(reply.error)


def _after_too_much(limits: Limits, reply: Reply) -> Reply:
    extra = limits.sent - limits.usual
    limits.ceiling = limits.usual + (extra // 2 if extra > LEAST_ROOM else 0)
    if limits.ceiling > limits.cut_at:
        return replace(reply, error="The server cannot hold so long a reply, so less was asked.", remedy="adapt")
    error = f"The reply was cut off at {limits.cut_at:,} tokens, and the server cannot hold a longer one."
    return replace(reply, outcome="truncated", error=f"{error} Give it a larger context.", remedy="")


def _after_cut_off(request: Request, limits: Limits, reply: Reply) -> Reply:
    limits.cut_at, error = limits.sent, f"The reply was cut off under a limit of {limits.sent:,} tokens"
    if limits.sent < limits.ceiling:
        return replace(reply, error=f"{error}, so it was asked again with more room.", remedy="adapt")
    section, _, name = request.limit_setting.partition(".")
    advice = f"Set a higher {name} under [{section}] in study.toml, load the study again, and retry."
    if reply.output_tokens < 0.9 * limits.sent:
        advice += " It stopped short of that limit, so check first that the model's context has room for it."
    return replace(reply, error=f"{error}. {advice}")
