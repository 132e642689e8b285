"""The base of a platform's stand-in, and a researcher's balance on it with every cent that has moved."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from studyapp.marketplace.exchange import Refused, Reply, Request


@dataclass(frozen=True)
class Payout:
    worker: str
    submission: str
    kind: str  # base, bonus or screen_out
    cents: int
    fee: int
    at: float
    reason: str = ""


@dataclass
class Account:
    balance: int = 1_000_000
    payouts: list[Payout] = field(default_factory=list)

    def require(self, cents: int) -> None:
        if cents > self.balance:
            raise Refused(f"Insufficient funds: this needs {in_units(cents)}.", "InsufficientFunds")

    def debit(self, cents: int) -> None:
        self.require(cents)
        self.balance -= cents

    def record(self, worker: str, submission: str, kind: str, cents: int, fee: int, reason: str = "") -> None:
        self.payouts.append(Payout(worker, submission, kind, cents, fee, time.time(), reason))


def share(cents: int, rate: Decimal) -> int:
    return int((cents * rate).quantize(Decimal(1), ROUND_HALF_UP))


def in_cents(amount: str) -> int:
    return int(Decimal(amount) * 100)


def in_units(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


class Platform(ABC):
    """A stand-in. It is not thread-safe, so the server gives it one request at a time."""

    def __init__(self, url: str, account: Account) -> None:
        self.url, self.account = url, account

    @abstractmethod
    def name_of(self, request: Request) -> str: ...

    @abstractmethod
    def perform(self, operation: str, request: Request) -> Reply: ...

    @abstractmethod
    def error(self, refusal: Refused) -> Reply: ...

    @abstractmethod
    def catch_up(self) -> None:
        """Apply the time-outs and automatic approvals that are due."""

    def answer(self, request: Request) -> Reply:
        self.catch_up()
        try:
            return self.perform(self.name_of(request), request)
        except Refused as refusal:
            return self.error(refusal)
