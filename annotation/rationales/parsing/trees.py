"""Parses a decision tree, whether its questions are nested by indentation or listed and linked by number."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from annotation.rationales.parsing.lines import Line, joined, lines_of, outside_quotes
from annotation.rationales.parsing.lists import FINAL, without_title
from annotation.rationales.parsing.steps import Branch, Node, Rationale, Step, numbering

MOST_QUESTIONS = 20
NUMBER = r"(\d{1,3}(?:\.\d{1,2}){0,4}[a-z]?)"
WORD = r"(?:sub-? ?question|question|step|node|s?q) ?"
QUESTION = re.compile(rf"(?:{WORD}{NUMBER}(?: ?[:.)–—-] ?| )|\(?{NUMBER}[.):] ?|{WORD}: ?)", re.I)
BRANCH = re.compile(
    rf"(?:[a-z][.)] )?(?:{WORD}{NUMBER} ?[-–:.]? ?)?(?:(?P<answer>a(?:nswer)? ?\d{{0,3}} ?: ?)|(?P<if>if ))?"
    r"[\[(\"']?(?P<label>yes|no)\b(?!/|-\w)[\])\"']?(?(if)|(?= ?(?:$|[-:.,;=(\[→–—✓✔✗✘])))",
    re.I,
)
MARK = re.compile(
    r"[(\[](not )?(?:taken|chosen|selected|followed|correct)(?: path| branch)?[)\]]|[✓✔✅]|([✗✘❌])", re.I
)
INLINE = re.compile(
    r"(?<=[?.;|\0] )(?:if )?(?:yes|no)(?: \((?:not )?taken\))?(?::| ?->| ?→)|(?<=\? )\(?(?:answer:|yes|no)", re.I
)
LINK = re.compile(rf"(?:\b(?:then )?(?:go|proceed|continue|move)(?: on)? to |^|(?:->|→) ?){WORD}{NUMBER}\.?$", re.I)
JOINT = re.compile(r"(?:[ :,.;=→–—]|-+>?(?!\d)|>(?= ))*+(?:then )?")


@dataclass
class Fork:
    """A branch, while the tree is being read."""

    indent: int
    lines: list[str]
    taken: bool | None
    child: "Ask | None" = None

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.lines))


@dataclass(eq=False)
class Ask:
    """A question, while the tree is being read."""

    number: str
    indent: int
    lines: list[str]
    forks: dict[str, Fork] = field(default_factory=dict)
    placed: bool = False

    def is_taken(self, fork: Fork) -> bool:
        others = [other for other in self.forks.values() if other is not fork]
        return all(other.taken is False for other in others) if fork.taken is None else fork.taken


class Reader:
    def __init__(self) -> None:
        self.asks: list[Ask] = []
        self.fork: Fork | None = None
        self.before: list[Line] = []
        self.after: list[Line] = []

    def read(self, line: Line) -> None:
        if self.after or (self.asks and FINAL.match(line.text)):
            self.after.append(line)
        elif (found := BRANCH.match(line.text)) and (owner := self._owner(found, line)):
            self._branch(owner, found, line)
        elif _is_question(line.text):
            self._question(line)
        elif not self.asks:
            self.before.append(line)
        elif line.after_gap and self.fork and not line.indent and not line.bulleted:
            self.after.append(line)
        else:
            (self.fork or self.asks[-1]).lines.append(line.text)

    def _owner(self, found: re.Match[str], line: Line) -> Ask | None:
        label, latest = found["label"].title(), self.asks[::-1]
        if found[1]:
            return next((ask for ask in latest if ask.number == found[1].lower()), None)
        if found["answer"] or (latest and found["if"] and _only_answered(latest[0], label)):
            return next(iter(latest), None)
        lacking = [ask for ask in latest if label not in ask.forks]
        return next((ask for ask in lacking if ask.indent <= line.indent), next(iter(lacking), None))

    def _branch(self, ask: Ask, found: re.Match[str], line: Line) -> None:
        rest, taken = line.text[found.end() :], True if found["answer"] else None
        if mark := MARK.search(rest):
            rest, taken = rest[: mark.start()] + rest[mark.end() :], not (mark[1] or mark[2])
        ask.indent = min(ask.indent, line.indent)
        self.fork = fork = ask.forks.setdefault(found["label"].title(), Fork(line.indent, [], taken))
        fork.taken = fork.taken if taken is None else taken
        rest = JOINT.sub("", rest, count=1).strip()
        if rest.endswith("?"):
            self._question(Line(rest, line.indent + 1))
        else:
            fork.lines.append(rest)

    def _question(self, line: Line) -> None:
        found = QUESTION.match(line.text)
        number = (found[1] or found[2] or "").lower() if found else ""
        ask = Ask(number, line.indent, [line.text[found.end() :] if found else line.text])
        if self.fork and line.indent > self.fork.indent:
            self.fork.child, ask.placed = ask, True
        self.asks.append(ask)
        self.fork = None


def _only_answered(ask: Ask, label: str) -> bool:
    return label in ask.forks and bool(ask.forks[label].taken)


def _is_question(text: str) -> bool:
    found, bare = QUESTION.match(text), outside_quotes(text)
    return bool(found and (found[1] or "?" in bare)) or bare.removesuffix(" (Yes/No)").endswith("?")


def parse_tree(text: str) -> Rationale:
    reader = Reader()
    for line in (part for whole in without_title(lines_of(text)) for part in _split_line(whole)):
        reader.read(line)
        if len(reader.asks) > MOST_QUESTIONS:
            return Rationale(text)
    if not any(ask.forks for ask in reader.asks):
        return Rationale(text)
    for ask, number in zip(reader.asks, numbering([ask.number for ask in reader.asks]), strict=True):
        ask.number = number
        # Feedback points at branches, so a question that was left unanswered gets two empty ones.
        ask.forks = ask.forks or {label: Fork(0, [], False) for label in ("Yes", "No")}
    _link(reader.asks)
    steps = tuple(step for ask in reader.asks for step in _steps(ask))
    roots = tuple(_node(ask) for ask in reader.asks if not ask.placed)
    return Rationale(text, steps, roots, joined(reader.before), joined(reader.after))


def _split_line(line: Line) -> list[Line]:
    """Splits a question from the branches that share its line."""
    cuts = [found.start() for found in INLINE.finditer(outside_quotes(line.text))] if "? " in line.text else []
    parts = [line.text[start:end].strip() for start, end in pairwise([0, *cuts, len(line.text)])]
    return [replace(line, text=parts[0]), *(Line(part, line.indent + 1) for part in parts[1:])]


def _link(asks: list[Ask]) -> None:
    """Attach questions to branches. Links go forward and each question has one parent, so the result is a tree."""
    for index, ask in enumerate(asks):
        for fork in sorted(ask.forks.values(), key=lambda fork: not ask.is_taken(fork)):
            _follow(fork, asks[index + 1 :])
    for ask, following in pairwise(asks):
        taken = [fork for fork in ask.forks.values() if ask.is_taken(fork) and not fork.child]
        if taken and not following.placed:
            taken[0].child, following.placed = following, True


def _follow(fork: Fork, later: list[Ask]) -> None:
    if not fork.child and (link := LINK.search(fork.text)):
        for ask in (ask for ask in later if ask.number == link[1].lower() and not ask.placed):
            fork.child, fork.lines, ask.placed = ask, [fork.text[: link.start()].rstrip(" ,;:")], True


def _steps(ask: Ask) -> list[Step]:
    question = " ".join(ask.lines)
    return [Step(f"Q{ask.number}-{label}", question, fork.text) for label, fork in ask.forks.items()]


def _node(ask: Ask) -> Node:
    branches = (
        Branch(f"Q{ask.number}-{label}", fork.text, ask.is_taken(fork), _node(fork.child) if fork.child else None)
        for label, fork in ask.forks.items()
    )
    return Node(f"Q{ask.number}", " ".join(ask.lines), tuple(branches))
