"""Rules that tie a study file's settings to one another and to its tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from analysis.data.scales import marked_number, points_of
from annotation.engine.checks.analysis_rules import check_analysis
from annotation.engine.checks.phrase_rules import check_phrases
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.plan import Screen
from annotation.engine.problems import Findings, quoted, suggest
from annotation.engine.questions.keys import UnknownAnswer, right_answers
from annotation.engine.spec.schema import SIDES, Block, Design, Draw, Question
from annotation.engine.spec.studyfile import NAME, check_known
from annotation.rationales.design.rules import check_rationales
from studytext.matching import fold

EVERY_KIND = {"name", "kind", "label", "help", "optional", "gold", "keys"}
SETTINGS = {
    "choice": {"options", "hints", "many", "each"},
    "likert": {"options", "hints", "values", "off_scale", "rows", "each"},
    "text": {"min_length", "max_length", "each"},
    "pick": {"columns", "caption", "tie"},
    "feedback": {"options", "hints", "min_length", "max_length"},
}


def check_settings(design: Design, columns: Mapping[str, Sequence[str]], findings: Findings) -> None:
    """`columns` has those of the main items under "", and those of each other table under its name."""
    for section in ("arm", "question", "block"):
        for name in _repeated(entry.name for entry in getattr(design, section)):
            findings.error(f'{NAME}, {section} "{name}"', "this name is used twice", f"Rename one {section}.")
    check_phrases(design, findings)
    assigned = [*design.assign.cells, *design.assign.where, *design.items.fill]
    check_known(assigned, columns.get("", assigned), "column of the items", "assign", findings)
    for question in design.question:
        _check_question(design, question, findings)
    for block in design.block:
        _check_block(design, block, findings)
        _check_block_columns(design, block, columns, findings)
    for arm in design.arm_names:
        if not any(block.runs_in(arm) for block in design.block):
            findings.error(f"{NAME}, block", "nobody would see a screen", "Enable a block in every arm.")
    check_rationales(design, findings)
    check_analysis(design, columns.get(""), findings)
    check_known(design.models.blocks, design.blocks, "block", "models, blocks", findings)


def _check_question(design: Design, question: Question, findings: Findings) -> None:
    def error(setting: str, what: str, remedy: str) -> None:
        findings.error(f'{NAME}, question "{question.name}", {setting}', what, remedy)

    for setting in sorted(question.model_fields_set - EVERY_KIND - SETTINGS[question.kind]):
        error(setting, f"a {question.kind} question has no such setting", "Remove it, or change kind.")
    if question.kind in ("choice", "likert") and len(question.options) < 2:
        error("options", "needs two options or more", 'Write them as options = ["Yes", "No"].')
    if question.kind == "pick" and not 2 <= len(question.columns) <= len(SIDES):
        error("columns", f"needs from 2 to {len(SIDES)} columns", "Name the columns whose texts are compared.")
    if question.tie and question.tie in tuple(SIDES):
        error("tie", "this is the name of a side", 'Use words, such as "About the same".')
    if twice := _repeated(question.answers):
        error("options", f"{quoted(twice)} is offered twice", "Make each differ by more than letter case.")
    if any("\n" in option or "\r" in option for option in question.answers):
        error("options", "an option holds a line break", "Keep each on one line, and put more in hints.")
    if len(question.hints) not in (0, len(question.options)):
        error("hints", f"needs one entry for each of the {len(question.options)} options", "Add or remove some.")
    if question.kind == "likert" and len(question.options) > 1:
        _check_scale(question, findings)
    if question.min_length > question.max_length:
        error("min_length", "is above max_length", "Lower it.")
    for name, key in question.all_keys.items():
        if bool(key.column) == bool(key.answers):
            error(name, "needs either an answer or a column", 'Write "Yes", or { column = "label" }.')
        for answer in (*key.answers, *(answer for answers in key.map.values() for answer in answers)):
            try:
                right_answers(question, type(key)(answers=(answer,)), {})
            except UnknownAnswer:
                error(name, f'"{answer}" is not an answer to this question', suggest(answer, question.answers))
    if not any(question in asked for asked in design.asked.values()):
        findings.warn(f'{NAME}, question "{question.name}"', "no block asks it", "Add it to a block's ask.")


def _check_scale(question: Question, findings: Findings) -> None:
    place, off = f'{NAME}, question "{question.name}"', question.off_scale or ()
    unknown = [option for option in off if fold(option) not in map(fold, question.options)]
    check_known(unknown, question.options, "option", f'question "{question.name}", off_scale', findings)
    points = points_of(question.options, question.values, question.off_scale)
    if len(points) < 2:
        findings.error(f"{place}, off_scale", "leaves fewer than two options on the scale", "Take some out of it.")
    elif len(question.values) not in (0, len(points), len(question.options)):
        what = f"needs one entry for each of the {len(points)} options on the scale"
        findings.error(f"{place}, values", what, "Add or remove some.")
    elif question.off_scale is None and (unrated := [option for option in question.options if option not in points]):
        remedy = f"To confirm that, add off_scale = [{quoted(unrated)}]. To give it a number, add off_scale = []."
        findings.warn(f"{place}, options", f"{quoted(unrated)} is taken to be no rating, and is in no mean", remedy)
    elif not question.values and any(marked_number(p) not in (None, number) for p, number in question.scale.items()):
        what = "the numbers in these labels do not make a scale, so the options count as 1, 2 and so on"
        findings.warn(f"{place}, options", what, "Give each option's number in values.")


def _check_block(design: Design, block: Block, findings: Findings) -> None:
    section, asked = f'block "{block.name}"', design.asked[block.name]

    def error(setting: str, what: str, remedy: str) -> None:
        findings.error(f"{NAME}, {section}, {setting}", what, remedy)

    check_known(block.ask, design.questions, "question", f"{section}, ask", findings)
    arms = block.arms + (() if isinstance(block.reveal, bool) else block.reveal)
    check_known(arms, [arm.name for arm in design.arm], "arm", section, findings)
    hosts = [other.name for other in design.block if other is not block and not other.mix_into]
    check_known(filter(None, [block.mix_into]), hosts, "block to mix into", f"{section}, mix_into", findings)
    keys = {name for question in asked for name in question.all_keys}
    check_known({block.score} - {"gold"}, sorted(keys), "key", f"{section}, score", findings)
    if not asked and not block.ask:
        error("ask", "it has no question, because other blocks name them all", "List its questions in ask.")
    if asked and (block.check or block.reveal) and block.score not in keys:
        error("check" if block.check else "reveal", "none of its questions has a key", "Give one a gold answer.")
    if block.check and any(question.optional and question.all_keys for question in asked):
        error("check", "a question that decides it is optional", "Remove optional from that question.")
    if block.draw and not block.shown:
        error("show", "it draws rows but shows none of their columns", "List the columns in show.")
    if block.draw and block.draw.id and not block.draw.file:
        error("draw, id", "only a draw with a file of its own has an id", "Remove it, or add file.")
    if (draw := block.draw) and draw.file and any(d.id != draw.id for d in _draws_from(design, draw.file)):
        error("draw, id", f"the draws from {draw.file} name its rows differently", "Give them all the same id.")
    if "tries" in block.model_fields_set and block.check != "comprehension":
        error("tries", "only a comprehension check has tries", "Remove it.")
    picks = [question for question in asked if question.kind == "pick"]
    if len({pick.columns for pick in picks}) > 1:
        error("ask", "its picks compare different columns", "Give each comparison a block of its own.")
    for pick in picks:
        if hidden := [column for column in pick.columns if column not in block.show]:
            error("show", f'question "{pick.name}" compares {quoted(hidden)}, which is not shown', "Add it to show.")
        if named := [column for column in pick.columns if column in block.captions]:
            what = f"a caption on {quoted(named)} would tell the sides apart"
            error("captions", what, f'Remove it, and set caption = "Response" on question "{pick.name}".')
    each = [question.each for question in asked if question.each]
    check_known(each, [pick.name for pick in picks], "pick in this block", f"{section}, each", findings)
    if not findings.errors and (twice := _repeated(a.stored_as for a in asked_on(design, Screen(block.name)))):
        error("ask", f"{quoted(twice)} is asked twice", "Ask it once, or rename one question.")


def _draws_from(design: Design, file: str) -> list[Draw]:
    return [block.draw for block in design.block if block.draw and block.draw.file == file]


def _check_block_columns(
    design: Design, block: Block, columns: Mapping[str, Sequence[str]], findings: Findings
) -> None:
    section, draw = f'block "{block.name}"', block.draw
    keys = [key.column for question in design.asked[block.name] for key in question.all_keys.values() if key.column]
    if keys and not block.shown:
        what = f"a key reads {quoted(keys)}, but a block with no show has no item"
        findings.error(f"{NAME}, {section}, show", what, "List the columns to show, or ask other questions here.")
    source = (draw and draw.file) or ""
    if source not in columns or "" not in columns:
        return
    used = [*block.shown, *block.captions]
    if draw:
        compared = [*draw.match, *draw.prefer, *draw.differ]
        used += [*draw.where, *compared, *draw.same, *draw.unseen, *filter(None, [draw.balance])]
        check_known(compared, columns[""], "column of the items", f"{section}, draw", findings)
    scored = [q.all_keys[block.score].column for q in design.asked[block.name] if block.score in q.all_keys]
    used += filter(None, scored if source else keys)
    check_known(used, columns[source], f"column of {source or 'the items'}", section, findings)


def _repeated(names: Iterable[str]) -> list[str]:
    names = list(names)
    counts = Counter(map(fold, names))
    return list({fold(name): name for name in names if counts[fold(name)] > 1}.values())
