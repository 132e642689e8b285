"""Sends requests to a backend: so many at once, with retries and pauses, and within a run's caps.

The first call goes alone, so that a bad key costs one request. A timeout, a 429 or a 5xx is tried up to five times,
with growing waits, and a 429 uses up no try while other calls get through. If the server says how long to wait, every
call is held back. The run stops on a bad key, an empty quota or an unknown model, after a wait of over 10 minutes, and
after 50 failures in a row.
"""

import heapq
import random
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from queue import Empty, SimpleQueue

from annotation.llm.exchange import Backend, Reply, Request
from annotation.llm.reply_limits import Limits, ReplyLimits

TRIES = 5  # The most times that one request can be paid for in one start.
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 600
MOST_FAILURES_IN_A_ROW = 50


@dataclass
class Ticket:
    key: str
    request: Request
    limits: Limits
    tries: int = 0
    replies: int = 0  # How many replies the run had got when this was last turned away.
    contacts: int = 0  # How often the server had been reached when this was first sent.
    reserved: int = 0
    order: int = field(default_factory=count().__next__)
    sent: Request = field(init=False, repr=False)  # With the limit of its latest try.


@dataclass(frozen=True)
class Arrival:
    key: str
    request: Request  # With the limit that was sent.
    reply: Reply
    final: bool  # False if the request will be sent again, or the run stops because of it.


class Dispatcher:
    """Queues requests and collects replies. Use it from one thread: only the backend is called from others."""

    def __init__(self, backend: Backend, concurrency: int, calls: float, tokens: float, limits: ReplyLimits) -> None:
        self.backend, self.reply_limits = backend, limits
        self._calls_left, self._tokens_left = calls, tokens  # Infinite where there is no cap.
        self.width = min(concurrency, backend.most_at_once)
        self.stopped = ""  # Why nothing more is sent, with the remedy.
        self.expects_more = True  # Whether requests are still to come, which an outage would turn into failures.
        self.in_flight = 0
        self.arrivals: list[Arrival] = []  # For the caller to take out.
        self.backlog: list[tuple[float, int, Ticket]] = []  # A heap of the requests that wait to be sent.
        self._arrived: SimpleQueue[tuple[list[Ticket], list[Reply] | BaseException]] = SimpleQueue()
        self.paused_until = self._waited = 0.0
        self._tried = False  # The first call goes alone, so that a bad key costs one request.
        self._contacts = self._failures_in_a_row = self._replies = 0

    def add(self, key: str, request: Request, is_urgent: bool = False) -> None:
        ticket = Ticket(key, request, Limits(request.max_tokens, request.highest_limit))
        ticket.order *= -1 if is_urgent else 1
        self._wait(ticket, 0)

    def keep_busy(self, seconds: float = 0) -> None:
        """Receive, and start a call in each free place."""
        self._send()
        self.receive(seconds)
        self._send()

    def receive(self, seconds: float) -> None:
        """Add what has come back to `arrivals`, after waiting so long at most for the first."""
        with suppress(Empty):
            while True:
                batch, replies = self._arrived.get(timeout=seconds)
                self.in_flight, seconds = self.in_flight - 1, 0
                if isinstance(replies, BaseException):
                    raise replies
                self.arrivals += [self._settle(ticket, reply) for ticket, reply in zip(batch, replies, strict=True)]

    def _send(self) -> None:
        """Start calls, unless many replies wait to be stored: those are paid for, and a crash would lose them."""
        if len(self.arrivals) > self.width * self.backend.batch_size:
            return
        while not self.stopped and self.in_flight < (self.width if self._tried else 1) and (batch := self._batch()):
            self.in_flight += 1
            threading.Thread(target=self._call, args=[batch], daemon=True).start()

    def _wait(self, ticket: Ticket, until: float) -> None:
        heapq.heappush(self.backlog, (until, ticket.order, ticket))

    def _batch(self) -> list[Ticket]:
        batch: list[Ticket] = []
        now = time.monotonic()
        while self.backlog and max(self.backlog[0][0], self.paused_until) <= now:
            if len(batch) == self.backend.batch_size:
                break
            if cap := self._reserve(self.backlog[0][2]):
                # Calls in flight may use less than they reserved, or be the last that the run needs.
                self.stopped = "" if batch or self.in_flight else cap
                break
            batch.append(heapq.heappop(self.backlog)[2])
        return batch

    def _reserve(self, ticket: Ticket) -> str:
        """Set aside the most that the request can use, or say which cap forbids it."""
        ticket.limits.sent = self.reply_limits.next_limit(ticket.limits)
        ticket.sent = ticket.request.limited_to(ticket.limits.sent)
        most = ticket.request.estimated_input_tokens + ticket.sent.most_output_tokens(self.backend.ranks)
        if self._calls_left <= 0:
            return "The run has reached its cap on calls. Start it again with a higher cap, or with none."
        if most > self._tokens_left:
            return "Another call could pass the run's cap on tokens. Start it again with a higher cap, or with none."
        self._calls_left, self._tokens_left, ticket.reserved = self._calls_left - 1, self._tokens_left - most, most
        ticket.contacts = ticket.contacts if ticket.tries else self._contacts
        return ""

    def _call(self, batch: list[Ticket]) -> None:
        try:
            self._arrived.put((batch, self.backend.complete([ticket.sent for ticket in batch])))
        except BaseException as error:
            self._arrived.put((batch, error))

    def _settle(self, ticket: Ticket, reply: Reply) -> Arrival:
        used = reply.input_tokens + reply.output_tokens
        if used or reply.outcome == "failed":  # A server that reports no usage is taken to have used the most.
            self._tokens_left += ticket.reserved - used
        reply = self.reply_limits.settle(ticket.request, ticket.limits, reply)
        self._tried |= reply.remedy != "adapt"
        self._contacts += reply.remedy != "reconnect"
        self._count_try(ticket, reply)
        if reason := self._reason_to_stop(ticket, reply):
            self.stopped = self.stopped or reason
            return Arrival(ticket.key, ticket.sent, reply, final=False)
        if reply.remedy == "slow_down" or reply.retry_after_seconds:
            self._pause(reply.retry_after_seconds)
        if final := not reply.remedy or ticket.tries >= TRIES:
            self._failures_in_a_row = self._failures_in_a_row + 1 if reply.outcome == "failed" else 0
        else:
            self._wait(ticket, self._due(ticket, reply))
        return Arrival(ticket.key, ticket.sent, reply, final)

    def _count_try(self, ticket: Ticket, reply: Reply) -> None:
        """Count a try, unless it was free: reworded, or told to wait while other requests are answered."""
        if reply.outcome != "failed":
            self._replies, self._waited = self._replies + 1, 0
        is_free = reply.remedy == "adapt" or (reply.remedy == "slow_down" and self._replies > ticket.replies)
        ticket.tries += reply.outcome != "failed" or not is_free
        ticket.replies = self._replies

    def _pause(self, seconds: float | None) -> None:
        now = time.monotonic()
        until = max(self.paused_until, now + (seconds or FIRST_WAIT_SECONDS))
        self.paused_until, self._waited = until, self._waited + until - max(self.paused_until, now)

    def _reason_to_stop(self, ticket: Ticket, reply: Reply) -> str:
        if reply.remedy == "stop":
            return reply.error
        if (reply.retry_after_seconds or 0) > LONGEST_WAIT_SECONDS:
            minutes = round((reply.retry_after_seconds or 0) / 60)
            return f"The server asks for a wait of {minutes:,} minutes. Start the run again then. {reply.error}"
        if reply.remedy == "slow_down" and self._waited > LONGEST_WAIT_SECONDS:
            return f"The server has let no call through for {LONGEST_WAIT_SECONDS // 60} minutes. {reply.error}"
        unreachable = ticket.tries >= TRIES and self._contacts == ticket.contacts
        if unreachable and (self.expects_more or not self._contacts):
            return reply.error
        if reply.outcome == "failed" and self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW and self.expects_more:
            return f"{MOST_FAILURES_IN_A_ROW} requests in a row failed. The last: {reply.error}"
        return ""

    def _due(self, ticket: Ticket, reply: Reply) -> float:
        if reply.remedy == "adapt":
            return 0
        backoff = FIRST_WAIT_SECONDS * 2 ** max(ticket.tries - 1, 0) * random.uniform(0.75, 1.25)
        return time.monotonic() + (backoff if reply.retry_after_seconds is None else reply.retry_after_seconds)
