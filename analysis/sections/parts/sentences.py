"""Results in words, for a report's findings."""

from collections.abc import Mapping

from analysis.data.dataset import PEOPLE
from analysis.sections.parts.cells import interval, number, p_in_words
from analysis.stats.estimates import ALPHA, Estimate, is_defined
from studytext.wording import listed, quoted

MOST_LISTED = 4


def stated(estimate: Estimate, kind: str = "number", digits: int | None = None) -> str:
    """Give an estimate with its interval, if it has one."""
    value = number(estimate.value, kind, digits) + " points" * (kind == "points")
    return f"{value} {interval(estimate, kind, digits)}".rstrip()


def each_of(estimates: Mapping[str, Estimate], kind: str = "number", digits: int | None = None) -> str:
    """Give a few named estimates, or the range of many, in words that follow "was". Blank if none is defined."""
    known = {name: one for name, one in estimates.items() if is_defined(one.value)}
    said = {name: f"{stated(one, kind, digits)} for {quoted(name)}" for name, one in known.items()}
    if len(known) <= MOST_LISTED:
        return listed(said.values())
    lowest, *_, highest = sorted(known, key=lambda name: known[name].value)
    return f"from {said[lowest]} to {said[highest]}"


def verdict(p_holm: float) -> str:
    """Say what a test of a difference showed, after a space. Blank if there was none."""
    if not is_defined(p_holm):
        return ""
    said = "The difference is significant" if p_holm < ALPHA else "No difference was shown"
    return f" {said} (Holm {p_in_words(p_holm)})."


def subject(series: str) -> str:
    return "People" if series == PEOPLE else f"The model {series}"


def among(series: str) -> str:
    """Name a model after a space. Blank for people, whom a finding is about unless it says otherwise."""
    return "" if series == PEOPLE else f" for the model {series}"
