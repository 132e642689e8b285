"""Checks a study's `[phrases]`."""

from annotation.engine.problems import Findings, quoted
from annotation.engine.spec.phrases import ONLY_WITH, PHRASES, translated
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME, check_known
from studytext.matching import fold
from studytext.placeholders import PLACEHOLDER
from studytext.wording import counted

FACTS = {"base", "per_correct", "screen_out", "minutes", "time_limit"}
MONEY = {"amount", "whole", "cents", "currency"}
RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}


def check_phrases(design: Design, findings: Findings) -> None:
    check_known(design.phrases, PHRASES, "phrase", "phrases", findings)
    for name in (name for name in design.phrases if name in PHRASES):
        _check_braces(name, design.phrases[name], findings)
    language, *rest = design.language.lower().split("-")
    given = translated(language) | design.phrases
    if language != "en" and (left := [name for name in phrases_of(design) if name not in given]):
        what = f"{counted(len(left), 'phrase is', 'phrases are')} still in English: {quoted(left, 4)}"
        findings.warn(f"{NAME}, phrases", what, "To get them as a table to translate, run: studyapp phrases DIR")
    if language in RIGHT_TO_LEFT and "latn" not in rest and design.direction == "ltr":
        what = f'"{design.language}" is written from right to left'
        findings.warn(f"{NAME}, direction", what, 'Add direction = "rtl".')


def phrases_of(design: Design) -> list[str]:
    """The names of the phrases that this study can show."""
    return [name for name in PHRASES if name not in ONLY_WITH or getattr(design, ONLY_WITH[name])]


def _check_braces(name: str, phrase: str, findings: Findings) -> None:
    place, used, usual = f"{NAME}, phrases, {name}", _braces(phrase), _braces(PHRASES[name])
    known = MONEY if name == "money" else usual | FACTS
    if unknown := used - known:
        findings.warn(place, f"{_listed(unknown)} will be shown as it is", f"It can use {_listed(known)}.")
    elif (lacking := usual - used) and not (name == "money" and {"whole", "cents"} <= used):
        findings.warn(place, f"it leaves out {_listed(lacking)}", "Put that in, so that people see the value.")


def _braces(phrase: str) -> set[str]:
    return set(map(fold, PLACEHOLDER.findall(phrase)))


def _listed(names: set[str]) -> str:
    return ", ".join(f"{{{name}}}" for name in sorted(names))
