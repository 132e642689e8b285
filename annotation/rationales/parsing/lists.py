"""Parses the formats that are lists: of quotes, notes, operations or subquestions."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from annotation.rationales.parsing.lines import Line, joined, lines_of, outside_quotes, quoted_spans
from annotation.rationales.parsing.steps import Rationale, Step, numbering

MOST_STEPS = 100
HEAD_WORD = r"(?:step|sub-? ?question|question|s?q|(?:extracted |quoted )?(?:quote|phrase|sentence)|operation)"
BODY_WORD = r"(?:inference|conclusion|annotation|result|output|(?:sub-?)?answer|ans|a)"
NAMED = re.compile(rf"{HEAD_WORD} ?#?(\d{{1,3}})(?: ?[:.)：–—-](?!\d) ?|$)", re.I)
NUMBERED = re.compile(r"[(\[]?(\d{1,3})[.):\]](?!\d) ?")
HEAD_LABEL = re.compile(rf"{HEAD_WORD} ?[:：] ?", re.I)
BODY_LABEL = re.compile(rf"(?:^|(?<=[\0?.,;)|>→–—-] )|(?<=\0)){BODY_WORD} ?\d{{0,3}} ?[:：]\s?", re.I | re.M)
TITLE = re.compile(r"(?:rationale|annotations|plan|sub-?questions|relevant sentences|decision tree) ?(?:: ?|$)", re.I)
RUN_ON = re.compile(rf"(?<=[.?!\0)\]] )(?:{HEAD_WORD} ?)?(\d{{1,3}})[:.)] ", re.I)
OPERATION = re.compile(
    r"(?:extract|disambiguate|locate)(?:[-_ ](?:relevant|sentences?|question|plan|entity)){1,2}"
    r"(?: ?\((?:[^()]|\([^()]*\))*+\))?",
    re.I,
)
ARROW = re.compile(r"-?->|=>|→")
FINAL = re.compile(r"final answer ?:", re.I)
JOINTS = " \n:,;|–—→"


def parse_list(text: str, shape: str) -> Rationale:
    lines = without_title(lines_of(text))
    if sum(map(_is_numbered, lines)) <= 1:
        lines = [part for line in lines for part in _split_line(line, shape)]
    starts = _starts(lines, shape)
    if not 0 < len(starts) <= MOST_STEPS:
        return Rationale(text)
    end = _end(lines, starts[-1], shape)
    groups = [_unmarked(joined(lines[start:stop])) for start, stop in pairwise([*starts, end])]
    steps = _steps([(number, words) for number, words in groups if words], shape)
    return Rationale(text, steps, (), joined(lines[: starts[0]]), joined(lines[end:])) if steps else Rationale(text)


def without_title(lines: list[Line]) -> list[Line]:
    if not (lines and (title := TITLE.match(lines[0].text))):
        return lines
    rest = lines[0].text[title.end() :]
    return [replace(lines[0], text=rest), *lines[1:]] if rest else lines[1:]


def _is_numbered(line: Line) -> bool:
    return bool(NAMED.match(line.text) or NUMBERED.match(line.text))


def _split_line(line: Line, shape: str) -> list[Line]:
    """Splits steps that share one line."""
    bare, cuts = outside_quotes(line.text), [0]
    if _is_numbered(line):
        for found in RUN_ON.finditer(bare):
            if int(found[1]) == len(cuts) + 1:
                cuts.append(found.start())
    elif shape == "quotes" and not bare.strip("\0 .,;"):
        cuts += [start for start, _ in quoted_spans(line.text)[1:]]
    return [replace(line, text=line.text[start:end].strip()) for start, end in pairwise([*cuts, len(line.text)])]


def _starts(lines: list[Line], shape: str) -> list[int]:
    """The lines that open a step: those with the most explicit kind of marker, and the least indented of them."""
    tests: list[Callable[[Line], object]] = [
        lambda line: NAMED.match(line.text),
        lambda line: NUMBERED.match(line.text),
        lambda line: HEAD_LABEL.match(line.text),
        lambda line: _looks_like_head(line.text, shape),
        lambda line: line.bulleted and not BODY_LABEL.match(line.text),
    ]
    first = next((line for line in lines if _is_numbered(line)), None)
    for test in tests[1:] if first and NUMBERED.match(first.text) else tests:
        if found := [index for index, line in enumerate(lines) if test(line)]:
            margin = min(lines[index].indent for index in found)
            return [index for index in found if lines[index].indent <= margin + 1]
    return []


def _looks_like_head(text: str, shape: str) -> bool:
    if shape == "operations":
        return bool(OPERATION.match(text))
    if shape == "questions":
        return "?" in outside_quotes(text) and not BODY_LABEL.match(text)
    return shape != "list" and outside_quotes(text).startswith("\0")


def _end(lines: list[Line], last: int, shape: str) -> int:
    """Where the last step stops, and a closing remark begins."""
    for index in range(last + 1, len(lines)):
        line = lines[index]
        apart = line.after_gap and line.indent <= lines[last].indent and not line.bulleted
        has_body = index > last + 1 or shape in ("quotes", "list") or _divided(lines[last].text, shape)[1]
        if FINAL.match(line.text) or (apart and has_body and not BODY_LABEL.match(line.text)):
            return index
    return len(lines)


def _unmarked(text: str) -> tuple[str, str]:
    """A step's number as written, if it has one, and its words."""
    number = ""
    for marker in (NUMBERED, NAMED, HEAD_LABEL):
        first, _, rest = text.partition("\n")
        if found := marker.match(first):
            number = number or (found[1] if marker.groups else "")
            text = f"{first[found.end() :]}\n{rest}".strip()
    return number, text


def _steps(groups: list[tuple[str, str]], shape: str) -> tuple[Step, ...]:
    prefix, numbers = "Q" if shape == "questions" else "Step ", numbering([number for number, _ in groups])
    return tuple(
        Step(prefix + number, *_divided(words, shape), cites=shape in ("quotes", "notes"))
        for number, (_, words) in zip(numbers, groups, strict=True)
    )


def _divided(text: str, shape: str) -> tuple[str, str]:
    bare = outside_quotes(text)
    if shape in ("quotes", "list"):
        return text, ""
    if found := BODY_LABEL.search(bare, 1) or ARROW.search(bare, 1):
        head, body = text[: found.start()].rstrip(JOINTS + "->="), text[found.end() :]
    else:
        end = _end_of_head(text, bare, shape)
        head, body = text[:end], text[end:].lstrip(JOINTS).removeprefix("- ")
    return (head.strip(), body.strip()) if head.strip() else (text, "")


def _end_of_head(text: str, bare: str, shape: str) -> int:
    if shape == "questions" and "?" in bare:
        return bare.index("?") + 1
    if shape == "notes" and bare.startswith("\0"):
        end = quoted_spans(text)[0][1]
        return end + text.startswith(".", end)
    if shape == "operations" and (name := OPERATION.match(bare)):
        return name.end()
    return len(text.partition("\n")[0])
