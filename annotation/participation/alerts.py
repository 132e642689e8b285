"""What a researcher should look into while a study runs. None of it changes anything."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from math import exp, lgamma
from typing import NamedTuple

from annotation.engine.platforms import minimum_pay
from annotation.engine.spec.schema import Design
from annotation.participation.progress import Balance, Pace, Tally
from studytext.wording import counted, money

FEWEST_TIMED = 5
FEWEST_ENDED = 10
SLOWER_BY = 1.5
MOST_DROP_OUT_PERCENT = 30
MOST_SURPLUS_SHARE = 0.1
ALPHA = 0.05


class Alert(NamedTuple):
    fact: str
    advice: str = ""  # For those who can act on it.

    def __str__(self) -> str:
        return f"{self.fact} {self.advice}".strip()


def alerts(
    design: Design, tally: Tally, arms: Mapping[str, Tally], pace: Pace | None, balances: Sequence[Balance]
) -> list[Alert]:
    timing = _of_pace(design, pace) if pace and pace.people >= FEWEST_TIMED else ()
    return [*_of_money(balances), *timing, *_of_arms(arms), *_of_losses(design, tally)]


def _of_money(balances: Sequence[Balance]) -> Iterator[Alert]:
    for balance in (balance for balance in balances if balance.uncertain):
        yield Alert(
            f"{money(balance.uncertain, balance.currency)} was sent, and may or may not have arrived.",
            "It is never sent again by itself: check it on the platform, and settle it under Payments.",
        )


def _of_pace(design: Design, pace: Pace) -> Iterator[Alert]:
    pay, minutes = design.pay, pace.seconds / 60
    lowest, platform = minimum_pay(pay.currency)
    target = pay.hourly or lowest
    # Top-ups are rounded to the cent, so one that meets the target can seem to miss it by a hair.
    if pace.hourly is not None and pace.hourly + Decimal(18 / max(pace.seconds, 1)) < target:
        whose = "your target" if pay.hourly else f"{platform}'s minimum"
        yield Alert(
            f"Pay is under target: the median is {pay.format(pace.hourly)} an hour, and {whose} is "
            f"{pay.format(target)}.",
            "Raise the pay, and compensate those who have finished.",
        )
    if minutes > SLOWER_BY * design.minutes:
        yield Alert(
            f"The study takes {minutes:,.1f} minutes, and people are told {design.minutes:g}.", "Correct its minutes."
        )


def _of_arms(arms: Mapping[str, Tally]) -> Iterator[Alert]:
    """Each arm against all the others, by Fisher's exact test with Bonferroni's correction."""
    ended, lost = sum(arm.ended for arm in arms.values()), sum(arm.dropped_out for arm in arms.values())
    for name, arm in arms.items():
        if chance_of_losing(arm.dropped_out, arm.ended, lost, ended) * len(arms) < ALPHA:
            yield Alert(
                f'The arm "{name}" loses more people: {arm.dropped_out:,} of {arm.ended:,} dropped out, against '
                f"{lost - arm.dropped_out:,} of {ended - arm.ended:,} elsewhere. Those who finish it may differ from "
                "the others, which would bias a comparison. Preview it, and report the attrition."
            )


def _of_losses(design: Design, tally: Tally) -> Iterator[Alert]:
    if tally.ended >= FEWEST_ENDED and (tally.drop_out_percent or 0) > MOST_DROP_OUT_PERCENT:
        yield Alert(
            f"{tally.dropped_out:,} of {tally.ended:,} people dropped out. Their pages show where they stopped."
        )
    if tally.surplus >= max(3, MOST_SURPLUS_SHARE * tally.completed):
        yield Alert(
            f"{counted(tally.surplus, 'person', 'people')} finished without a place, and are paid but not counted. "
            f"The time limit of {design.hold_minutes:g} minutes may be too short."
        )


def chance_of_losing(own_lost: int, own: int, lost: int, everyone: int) -> float:
    """That a group would have this many of the losses or more, if they fell at random. SciPy is too slow to import."""
    counts = range(own_lost, min(own, lost) + 1)
    return sum(exp(_ways(lost, k) + _ways(everyone - lost, own - k) - _ways(everyone, own)) for k in counts)


def _ways(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
