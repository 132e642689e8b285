"""A researcher's balance on a stand-in, with every cent that has moved."""

import time
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from studyapp.marketplace.exchange import Refused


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

    def paid_for(self, worker: str, submission: str) -> tuple[int, int]:
        """Add up the reward and the bonuses."""
        theirs = [each for each in self.payouts if (each.worker, each.submission) == (worker, submission)]
        bonus = sum(each.cents for each in theirs if each.kind == "bonus")
        return sum(each.cents for each in theirs) - bonus, bonus


def share(cents: int, rate: Decimal) -> int:
    return int((cents * rate).quantize(Decimal(1), ROUND_HALF_UP))


def in_cents(amount: str) -> int:
    return int(Decimal(amount) * 100)


def in_units(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)
