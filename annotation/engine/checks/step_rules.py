"""Checks a study's steps, its conditions and its placeholders."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from annotation.engine.displays import DISPLAYS
from annotation.engine.flow.conditions import ANSWER, answers_named_in
from annotation.engine.flow.page import asked_on, displays_in
from annotation.engine.flow.references import Reference, references
from annotation.engine.flow.script import CONSENT, Script
from annotation.engine.planning.plan import Plan, Screen
from annotation.engine.problems import Findings, Problem, quoted, suggest
from annotation.engine.questions import Question
from annotation.engine.questions.closed import repeated
from annotation.engine.questions.keys import UnknownAnswer
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.parts import Part
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME, check_known
from studytext.matching import fold, fold_value

FACTS = {"base", "per_correct", "screen_out", "minutes", "time_limit"}
# A name in braces, but not in code or in maths, or as the argument of a command such as \frac.
NAME_IN_BRACES = re.compile(r"`[^`]*`|\$\$[^$]*\$\$|\$[^$\s][^$\n]*[^$\s]\$|(?<![\w}^_\\{])\{([^\W\d][\w.-]*)\}")
PROMPTS = ("system", "opening")


def check_steps(design: Design, block: Block, findings: Findings) -> None:
    place, parts = f'{NAME}, block "{block.name}"', design.parts[block.name]

    def error(setting: str, what: str, remedy: str) -> None:
        findings.error(f"{place}, {setting}", what, remedy)

    if block.step and block.ask:
        error("ask", "a block with steps asks its questions in them", "Move these to the ask of a step.")
    if block.step and block.check == "comprehension":
        error("step", "a comprehension check is one page, which can be tried again", "Give each page a block.")
    if block.check and (block.when or any(p.when or q.when for p in parts for q in p.questions if q.all_keys)):
        error(
            "when",
            "a check that can be skipped would count as failed",
            "Remove check, or when from the block, its steps and its questions with a key.",
        )
    for number, step in enumerate(block.step, 1):
        section = f'block "{block.name}", step {number}'
        check_known(step.ask, design.questions, "question", f"{section}, ask", findings)
        check_known(step.arms, [arm.name for arm in design.arm], "arm", f"{section}, arms", findings)
        if not (step.ask or step.show or step.text):
            error(f"step {number}", "it shows and asks nothing", "Give it ask, show or text.")
    for arm in filter(block.runs_in, design.arm_names):
        if parts and not any(part.runs_in(arm) for part in parts):
            error("step", f'the arm "{arm}" gets none of its steps', "Give it a step, or list the block's arms.")
    is_plain = not (block.step or block.min_seconds or any(question.when for question in design.asked[block.name]))
    if not is_plain and any(
        getattr(DISPLAYS.get(name), "layout", "") for name in displays_in(design, block.name).values()
    ):
        error("show", "what it shows has a page of its own", "Remove step, min_seconds, and its questions' when.")


def asked_twice(design: Design, block: Block) -> list[str]:
    """Find the stored names that one person could be asked twice about one item."""
    names = {
        part.number: [one.stored_as for one in asked_on(design, Screen(block.name), None, part)]
        for part in design.parts[block.name]
    }
    pairs = (pair for pair in combinations(design.parts[block.name], 2) if _can_meet(*pair))
    together = [*names.values(), *([*set(names[one.number]), *set(names[other.number])] for one, other in pairs)]
    return list(dict.fromkeys(name for own in together for name in repeated(own)))


def _can_meet(one: Part, other: Part) -> bool:
    if one.arms and other.arms and set(one.arms).isdisjoint(other.arms):
        return False
    shared = one.when.keys() & other.when.keys()
    return all(set(map(fold_value, one.when[name])) & set(map(fold_value, other.when[name])) for name in shared)


def check_references(script: Script, findings: Findings) -> None:
    """A follow-up's references to questions that it does not ask first are checked when it is loaded."""
    design = script.design
    names = {one.stored_as: None for block in design.blocks for one in asked_on(design, Screen(block))}
    for reference in references(script):
        if problem := _fault_of(reference, design, list(names)):
            findings.errors.append(problem)
    if answers_named_in(script.texts.get(CONSENT, "")):
        findings.error(CONSENT, "nothing has been asked before the consent page", "Remove {answer.NAME} from it.")


def review_references(script: Script, plan: Plan, findings: Findings) -> None:
    """Refuse to read an answer about several items on screens whose items are always others, where it is blank."""
    if findings.errors:
        return
    for one in references(script):
        if not (one.source and one.block and one.source.block != one.block):
            continue
        asked, reading = one.source.block, one.block
        walks = (slot.screens for slot in plan.slots if slot.cell.arm == one.arm)
        if all(_share_no_item(screens, asked, reading) for screens in walks):
            what = f'"{one.name}" is asked about several items in "{asked}", and "{reading}" shows none of those'
            findings.error(one.place, what, "Ask it about the same items, or once in a block that shows no item.")


def _share_no_item(screens: Sequence[Screen], asked: str, reading: str) -> bool:
    about, shown = ({one.item for one in screens if one.block == block and one.item} for block in (asked, reading))
    return len(about) > 1 and bool(shown) and about.isdisjoint(shown)


def _fault_of(reference: Reference, design: Design, names: Sequence[str]) -> Problem | None:
    place, name, wanted, arm, block, source, is_on_same_page = reference
    written = f'"{name}"' if wanted else f"{{{ANSWER}{name}}}"
    if source is None:
        if design.recruit.follows and not (wanted and _is_asked_in(design, block, name)):
            return None
        if fold(name) not in map(fold, names):
            return Problem(place, f"{written} is not the name of any answer", suggest(name, names))
        where = f' in the arm "{arm}"' * bool(arm)
        remedy = "Ask it first: " + ("above this question, or " * ("question" in place and bool(wanted)))
        return Problem(place, f"{written} has not been asked yet{where}", remedy + "in an earlier step or block.")
    if not wanted:
        return None
    if source.block != block and _is_asked_in(design, block, name):
        return Problem(place, f"{written} is asked again later in this block", "Give one of them another name.")
    return fault_of_condition(place, source.question, wanted, is_on_same_page)


def _is_asked_in(design: Design, block: str, name: str) -> bool:
    return any(fold(one.stored_as) == fold(name) for one in asked_on(design, Screen(block)))


def fault_of_condition(
    place: str, source: Question, wanted: Sequence[str], is_on_same_page: bool = False
) -> Problem | None:
    if not (source.answers or source.is_rating):
        what = f'the answers to "{source.name}" cannot be listed'
        return Problem(place, what, "Test a question that has options or a number.")
    for value in wanted:
        try:
            spelt = source.spell(value)
        except UnknownAnswer:
            remedy = suggest(value, source.answers) if source.answers else 'Write a number on its scale, or "0 to 49".'
            return Problem(place, f'"{value}" is not an answer to "{source.name}"', remedy)
        if is_on_same_page and set(spelt) & {*source.compares, *source.option_columns}:
            what = f'the page would have to say where "{value}" stands'
            return Problem(place, what, "Ask this question in a later step.")
    return None


def check_placeholders(script: Script, columns: Mapping[str, Sequence[str]], findings: Findings) -> None:
    """In a study that fills nothing but its pay and time, other braces may well be meant, and only get a warning."""
    design = script.design
    report = findings.error if design.responds or script.recalled else findings.warn
    everywhere = {fold(column) for own in columns.values() for column in own}
    for place, text, known in _templates(script, columns):
        for name in dict.fromkeys(filter(None, NAME_IN_BRACES.findall(text))):
            if fold(name) in known or fold(name).startswith(ANSWER):
                continue
            if fold(name) in map(fold, design.questions):
                remedy = f"Write {{{ANSWER}{name}}}."
            elif fold(name) in everywhere:
                remedy = "List that column in show. Only a chat's prompts can name a column, in a block that shows one."
            else:
                remedy = f"Use {quoted([f'{{{one}}}' for one in [f'{ANSWER}NAME', *sorted(known)]])}. "
                remedy += "To keep the braces as text, put a space after the first."
            report(place, f"nothing fills {{{name}}}", remedy)


def _templates(script: Script, columns: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str, set[str]]]:
    """List each text with its place, and the names besides answers that it can use."""
    design = script.design
    yield from ((name, text, FACTS) for name, text in script.texts.items() if name in {CONSENT, *script.pages_of_text})
    for block in design.block:
        place = f'{NAME}, block "{block.name}"'
        yield f"{place}, text", block.text, FACTS
        yield from ((f"{place}, step {number}, text", one.text, FACTS) for number, one in enumerate(block.step, 1))
        own = set(map(fold, columns.get((block.draw and block.draw.file) or "", ()))) if block.shown else set()
        for question in design.asked[block.name]:
            for setting, text in question.templates.items():
                yield f'{NAME}, question "{question.name}", {setting}', text, own if setting in PROMPTS else set()
