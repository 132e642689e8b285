"""Rules that tie a study file's settings to one another and to its tables."""

from collections.abc import Mapping, Sequence

from annotation.engine.checks.analysis_rules import check_analysis
from annotation.engine.checks.chat_rules import check_chats
from annotation.engine.checks.judge_rules import check_sample
from annotation.engine.checks.look_rules import check_looks
from annotation.engine.checks.step_rules import FACTS, asked_twice, check_steps
from annotation.engine.displays import DISPLAYS
from annotation.engine.problems import FEW, Findings, quoted
from annotation.engine.questions import KINDS, Question
from annotation.engine.questions.chat import Chat
from annotation.engine.questions.closed import repeated
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.parts import Part, is_about_replies
from annotation.engine.spec.phrases import ONLY_WITH, PHRASES, translated
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME, REMEDIES, check_known
from studytext.matching import fold
from studytext.placeholders import PLACEHOLDER
from studytext.wording import counted, listed

MONEY = {"amount", "whole", "cents", "currency"}
RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}


def check_phrases(design: Design, findings: Findings) -> None:
    check_known(design.phrases, PHRASES, "phrase", "phrases", findings)
    for name in (name for name in design.phrases if name in PHRASES):
        _check_braces(name, design.phrases[name], findings)
    language, *rest = design.language.lower().split("-")
    given = translated(language) | design.phrases
    if language != "en" and (left := [name for name in phrases_of(design) if name not in given]):
        what = f"{counted(len(left), 'phrase is', 'phrases are')} still in English: {quoted(left, FEW)}"
        findings.warn(f"{NAME}, phrases", what, "To get them as a table to translate, run: studyapp phrases DIR")
    if language in RIGHT_TO_LEFT and "latn" not in rest and design.direction == "ltr":
        what = f'"{design.language}" is written from right to left'
        findings.warn(f"{NAME}, direction", what, 'Add direction = "rtl".')


def phrases_of(design: Design) -> list[str]:
    """The names of the phrases that this study can show."""
    prefixes = {name: kind.phrases for name, kind in KINDS.items()} | {n: one.phrases for n, one in DISPLAYS.items()}
    used = [*(question.kind for question in design.question), *design.items.display.values()]
    unused = tuple(set(prefixes.values()).difference(map(prefixes.get, used), [""]))
    own = (name for name in PHRASES if not name.startswith(unused))
    return [name for name in own if name not in ONLY_WITH or getattr(design, ONLY_WITH[name])]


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


def check_settings(design: Design, columns: Mapping[str, Sequence[str]], findings: Findings) -> None:
    """`columns` has those of the main items under "", and those of each other table under its name."""
    for section in ("arm", "question", "block"):
        for name in repeated(entry.name for entry in getattr(design, section)):
            findings.error(f'{NAME}, {section} "{name}"', "this name is used twice", f"Rename one {section}.")
    check_phrases(design, findings)
    _check_has_items(design, findings)
    assigned = [*design.assign.cells, *design.assign.where, *design.items.fill]
    assigned += filter(None, [design.assign.sample_by])
    check_known(assigned, columns.get("", assigned), "column of the items", "assign", findings)
    for question in design.question:
        _check_question(design, question, findings)
    for block in design.block:
        check_steps(design, block, findings)
        _check_block(design, block, findings)
        _check_block_columns(design, block, columns, findings)
    for arm in design.arm_names:
        if not any(block.runs_in(arm) for block in design.block):
            findings.error(f"{NAME}, block", "nobody would see a screen", "Enable a block in every arm.")
    check_chats(design, findings)
    check_sample(design, findings)
    check_looks(design, findings)
    check_analysis(design, columns.get(""), findings)
    check_known(design.models.blocks, design.blocks, "block", "models, blocks", findings)


def _check_has_items(design: Design, findings: Findings) -> None:
    """Only a survey can do without `[items]`."""
    shows = any(block.shown and not (block.draw and block.draw.file) for block in design.block)
    if not design.items.file and (shows or design.source or "items" in design.model_fields_set):
        place = "items, file" if "items" in design.model_fields_set else "items"
        findings.error(f"{NAME}, {place}", "this setting is missing", REMEDIES["items"])
        findings.raise_errors()
    if not design.items.file and design.assign.items_per_person:
        findings.error(f"{NAME}, assign, items_per_person", "the study has no items", "Remove it, or add [items].")


def _check_question(design: Design, question: Question, findings: Findings) -> None:
    place = f'{NAME}, question "{question.name}"'
    faults = list(question.check())
    # One that was written for another kind may well lack what its own kind needs.
    foreign = [fault for fault in faults if fault.setting in question.model_fields_set - {*type(question).model_fields}]
    for setting, what, remedy, is_warning in foreign or faults:
        (findings.warn if is_warning else findings.error)(f"{place}, {setting}", what, remedy)
    if not any(question in asked for asked in design.asked.values()):
        findings.warn(place, "no block asks it", "Add it to a block's ask.")


def _check_block(design: Design, block: Block, findings: Findings) -> None:
    section, asked = f'block "{block.name}"', design.asked[block.name]

    def error(setting: str, what: str, remedy: str) -> None:
        findings.error(f"{NAME}, {section}, {setting}", what, remedy)

    check_known(block.ask, design.questions, "question", f"{section}, ask", findings)
    if not set(block.named_in_ask) <= design.questions.keys():
        findings.withhold(f"{NAME}, analysis")  # It would lack the question that was meant.
    arms = block.arms + (() if isinstance(block.reveal, bool) else block.reveal)
    check_known(arms, [arm.name for arm in design.arm], "arm", section, findings)
    hosts = [other.name for other in design.block if other is not block and not other.mix_into]
    check_known(filter(None, [block.mix_into]), hosts, "block to mix into", f"{section}, mix_into", findings)
    keys = {name for question in asked for name in question.all_keys}
    is_known = check_known({block.score} - {"gold"}, sorted(keys), "key", f"{section}, score", findings)
    if not asked and not block.named_in_ask:
        why = "none of its steps asks one" if block.step else "other blocks name them all"
        error("ask", f"it has no question, because {why}", "List its questions in ask.")
    if asked and is_known and (block.check or block.reveal) and block.score not in keys:
        error("check" if block.check else "reveal", "none of its questions has a key", "Give one a gold answer.")
    if block.check and any(question.optional and question.all_keys for question in asked):
        error("check", "a question that decides it is optional", "Remove optional from that question.")
    if block.draw and not block.shown:
        error("show", "it draws rows but shows none of their columns", "List the columns in show.")
    if block.draw and block.draw.id and not block.draw.file:
        error("draw, id", "only a draw with a file of its own has an id", "Remove it, or add file.")
    draws = (other.draw for other in design.block if other.draw)
    if (draw := block.draw) and draw.file and any(d.file == draw.file and d.id != draw.id for d in draws):
        error("draw, id", f"the draws from {draw.file} name its rows differently", "Give them all the same id.")
    if "tries" in block.model_fields_set and block.check != "comprehension":
        error("tries", "only a comprehension check has tries", "Remove it.")
    _check_sides(design, block, findings)
    for part in design.parts[block.name]:
        _check_compared_are_shown(design, block, part, findings)
    if not findings.errors and (twice := asked_twice(design, block)):
        error("ask", f"{quoted(twice)} is asked twice", "Ask it once, or rename one question.")


def _check_sides(design: Design, block: Block, findings: Findings) -> None:
    """Check the questions that compare texts side by side, and those that are asked about each text."""
    asked, sets = design.asked[block.name], design.items.sets
    place, comparing = f'{NAME}, block "{block.name}"', [question for question in asked if question.compares_texts]
    if len({(question.compares, question.system_columns) for question in comparing}) > 1:
        what = f"its {comparing[0].kind}s compare different columns, or name different systems"
        findings.error(f"{place}, ask", what, "Give each comparison a block of its own.")
    for question in comparing:
        if len({block.captions.get(column) for column in question.compares}) > 1:
            named = [column for column in question.compares if column in block.captions]
            remedy = f'Remove it, and set caption = "Response" on question "{question.name}".'
            findings.error(f"{place}, captions", f"a caption on {quoted(named)} would tell the sides apart", remedy)
    noun = f"{listed((name for name, kind in KINDS.items() if kind.compares_texts), 'or')} in this block"
    each = filter(None, (question.repeats_for for question in asked))
    known = [question.name for question in comparing]
    known += [sets.text] if sets and design.compared_in(block.name) == sets.each(sets.text) else []
    known += [question.name for question in asked if isinstance(question, Chat)]
    check_known(each, known, noun, f'block "{block.name}", each', findings)


def _check_compared_are_shown(design: Design, block: Block, part: Part, findings: Findings) -> None:
    place = f'{NAME}, block "{block.name}"' + f", step {part.step}" * bool(part.step)
    shown = block.show + (block.step[part.step - 1].show if part.step else ())
    for question in (question for question in part.questions if not is_about_replies(question, design.questions)):
        texts = question.compares or (design.compared_in(block.name) if question.repeats_for and part.step else ())
        if hidden := [column for column in texts if column not in shown]:
            what = f'question "{question.name}" compares {quoted(hidden)}, which is not shown'
            findings.error(f"{place}, show", what, "Add it to show.")


def _check_block_columns(
    design: Design, block: Block, columns: Mapping[str, Sequence[str]], findings: Findings
) -> None:
    section, draw = f'block "{block.name}"', block.draw
    keys = [key.column for question in design.asked[block.name] for key in question.all_keys.values() if key.column]
    read = [column for question in design.asked[block.name] for column in question.reads]
    if (keys or read) and not block.shown:
        what = f"a {'key' if keys else 'question'} reads {quoted(keys or read)}, but a block with no show has no item"
        findings.error(f"{NAME}, {section}, show", what, "List the columns to show, or ask other questions here.")
    source = (draw and draw.file) or ""
    if source not in columns or "" not in columns:
        return
    used = [*design.columns_seen[block.name], *block.captions]
    if draw:
        compared = [*draw.match, *draw.prefer, *draw.differ]
        used += [*draw.where, *compared, *draw.same, *draw.unseen, *filter(None, [draw.balance])]
        check_known(compared, columns[""], "column of the items", f"{section}, draw", findings)
    scored = [q.all_keys[block.score].column for q in design.asked[block.name] if block.score in q.all_keys]
    used += filter(None, scored if source else keys)
    check_known(used, columns[source], f"column of {source or 'the items'}", section, findings)
