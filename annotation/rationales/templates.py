"""The formats and prompts in force: the built-in text files, with a study's own laid over them.

A format's file has these sections. `instruction` says how to write the rationale, and `answering` tells the answering
call about the format. `heading` is the word before the rationale in prompts. `title` and `about` are shown to
participants. `shape` chooses the parser, and is `list` by default. A worked example needs all nine of its `example`
sections, and its two `example poor` sections show feedback not to imitate.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath

from annotation.engine.folder import Folder
from annotation.engine.problems import quoted, suggest
from annotation.engine.tables.decoding import decode
from annotation.engine.tables.table import refusal
from annotation.llm.reasoning import without_thinking
from annotation.rationales.critique import Critique
from annotation.rationales.examples import BASELINE
from annotation.rationales.parsing.lists import parse_list
from annotation.rationales.parsing.steps import Rationale
from annotation.rationales.parsing.trees import parse_tree
from studytext.matching import fold
from studytext.placeholders import PLACEHOLDER

BUILT_IN = ("markup_mask", "annotated_report", "procedural", "subquestions", "decision_tree")
SHAPES = ("quotes", "notes", "operations", "questions", "tree", "list")
FOLDERS = ("formats", "prompts")
HEADING = re.compile(r"^==+([^=\n]+)==+[ \t]*$", re.M)
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")

WORKED = ("passage", "question", "reference", "answer", "rationale", "location", "issue", "description", "suggestion")
POOR = ("poor description", "poor suggestion")
FORMAT_SECTIONS = (
    *("instruction", "answering", "title", "about", "shape", "heading"),
    *(f"example {name}" for name in (*WORKED, *POOR)),
)
ANSWERING = "The rationale is a set of notes on a passage."

# What each prompt's message must use, and what else it may. The answering prompt cannot name the passage or feedback.
FIELDS = {
    "rationale": (("passage", "question"), ("instruction", "heading")),
    "answer": (("rationale", "question"), ("answering", "heading", "reply")),
    "baseline": (("passage", "question"), ("reply",)),
    "revision": (("rationale", "feedback"), ("passage", "question", "instruction", "heading")),
    "control": (("rationale",), ("passage", "question", "instruction", "heading")),
    "critic": (
        ("rationale",),
        ("passage", "question", "reference", "answer", "locations", "issues", "about", "example"),
    ),
    "judge": (("revised", "feedback"), ("rationale", "question", "reference")),
}
ANY_FIELD = {name for needed, allowed in FIELDS.values() for name in (*needed, *allowed)}
REPLIES = ("spans", "labels")


@dataclass(frozen=True)
class Worked:
    passage: str
    question: str
    reference: str
    answer: str
    rationale: str
    feedback: Critique
    poor_description: str
    poor_suggestion: str


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    about: str
    shape: str
    heading: str
    instruction: str
    answering: str
    worked: Worked | None

    def parse(self, text: str) -> Rationale:
        words = without_thinking(text)
        return parse_tree(words) if self.shape == "tree" else parse_list(words, self.shape)


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str


class RationaleTemplates:
    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        own = {_path(name): _sections(name, data) for name, data in sorted((files or {}).items()) if _is_ours(name)}
        texts = {path: _built_in().get(path, {}) | own.get(path, {}) for path in (*_built_in(), *own)}
        self.formats = {path.stem: _format(path, text) for path, text in texts.items() if path.parts[0] == "formats"}
        self.replies = texts.pop(PurePosixPath("prompts/reply.txt"))
        self.prompts = {path.stem: _prompt(path, text) for path, text in texts.items() if path.parts[0] == "prompts"}


def templates_of(texts: Mapping[str, str]) -> RationaleTemplates:
    """The formats and prompts of a version, from the texts that were frozen with it."""
    return _parsed(tuple(texts.items()))


@lru_cache(maxsize=256)
def _parsed(texts: tuple[tuple[str, str], ...]) -> RationaleTemplates:
    return RationaleTemplates({name: text.encode() for name, text in texts})


def study_files(folder: Folder) -> dict[str, bytes]:
    names = (path.relative_to(folder.path).as_posix() for path in sorted(folder.path.glob("*/*")))
    return {name: folder.read(name) for name in names if _is_ours(name)}


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.lower())


def _is_ours(name: str) -> bool:
    path = _path(name)
    return str(path.parent) in FOLDERS and path.suffix == ".txt" and not path.name.startswith(".")


@cache
def _built_in() -> dict[PurePosixPath, dict[str, str]]:
    names = [*(f"formats/{name}.txt" for name in BUILT_IN), *(f"prompts/{name}.txt" for name in (*FIELDS, "reply"))]
    return {_path(name): _sections(name, (Path(__file__).parent / name).read_bytes()) for name in names}


def _sections(name: str, data: bytes) -> dict[str, str]:
    """Split a file at its headings. Text above the first is its main section, so a bare prompt is a valid file."""
    path = _path(name)
    known = FORMAT_SECTIONS if path.parts[0] == "formats" else REPLIES if path.stem == "reply" else ("system", "user")
    top, *rest = HEADING.split(decode(name, data) if data else "")
    sections = {known[0]: top.strip()} if top.strip() else {}
    for heading, text in zip(map(fold, rest[::2]), rest[1::2], strict=True):
        if heading not in known:
            raise refusal(name, f'there is no section "{heading}"', suggest(heading, known))
        if heading in sections:
            raise refusal(name, f'"{heading}" is given twice', "Keep one. Text above all headings counts.")
        sections[heading] = text.strip()
    if not sections:
        raise refusal(name, "the file is empty", "Write the prompt in it, or remove it.")
    return sections


def _format(path: PurePosixPath, text: Mapping[str, str]) -> Format:
    name, shape = path.stem, fold(text.get("shape", "list"))
    if name == BASELINE or not NAME.fullmatch(name):
        remedy = f'Use up to 40 letters, digits, "_" and "-", starting with a letter, and not "{BASELINE}".'
        raise refusal(str(path), f'"{name}" cannot be the name of a format', remedy)
    if not text.get("instruction"):
        raise refusal(str(path), "the format has no instruction", "Write it at the top of the file.")
    if shape not in SHAPES:
        raise refusal(f"{path}, shape", f'there is no shape "{shape}"', suggest(shape, SHAPES))
    title, heading = text.get("title") or name.replace("_", " ").capitalize(), text.get("heading") or "Rationale"
    about, answering = text.get("about", ""), text.get("answering", ANSWERING)
    return Format(name, title, about, shape, heading, text["instruction"], answering, _worked(path, text))


def _worked(path: PurePosixPath, text: Mapping[str, str]) -> Worked | None:
    given = {name.replace(" ", "_"): text.get(f"example {name}", "") for name in (*WORKED, *POOR)}
    missing = [f"example {name}" for name in WORKED if not given[name]]
    if len(missing) == len(WORKED):
        return None
    if missing:
        raise refusal(str(path), f"the worked example lacks {quoted(missing)}", "Add each as a section.")
    location, issue, *written = map(given.pop, ("location", "issue", "description", "suggestion"))
    return Worked(feedback=Critique(_commas(location), _commas(issue), *written), **given)


def _commas(text: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in text.split(","))


def _prompt(path: PurePosixPath, text: Mapping[str, str]) -> Prompt:
    if path.stem not in FIELDS:
        what, moved = f'there is no prompt "{path.stem}"', f"A format's own prompt goes in formats/{path.name}."
        raise refusal(str(path), what, f"{suggest(path.stem, [*FIELDS, 'reply'])} {moved}")
    needed, allowed = FIELDS[path.stem]
    used = {section: set(map(fold, PLACEHOLDER.findall(words))) for section, words in text.items()}
    if absent := [f"{{{name}}}" for name in needed if name not in used["user"]]:
        raise refusal(f"{path}, user", f"the message lacks {quoted(absent)}", "Add it.")
    for section, names in used.items():
        if barred := [f"{{{name}}}" for name in sorted(names & ANY_FIELD - {*needed, *allowed})]:
            remedy = f"It can use: {', '.join(f'{{{name}}}' for name in (*needed, *allowed))}."
            raise refusal(f"{path}, {section}", f"this prompt is never given {quoted(barred)}", remedy)
    return Prompt(text["system"], text["user"])
