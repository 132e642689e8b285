"""Checks a study's chats against the questions around them, and against the cap on their cost."""

from collections.abc import Iterable, Sequence

from annotation.engine.flow.chat_size import meter_of, most_for_one_person
from annotation.engine.planning.items import Item
from annotation.engine.planning.plan import Plan
from annotation.engine.problems import Findings, quoted
from annotation.engine.questions import Question
from annotation.engine.questions.chat import Chat
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.parts import Part, is_about_replies
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME, check_known
from studytext.grouping import group_by


def check_chats(design: Design, findings: Findings) -> None:
    for question in design.question:
        if isinstance(question, Chat):
            _check_turns(design, question, findings)
    for block in design.block:
        _check_block(design, block, findings)
    settings, place = design.models, f"{NAME}, models"
    if taken := [name for name in settings.blocks if name in design.chats]:
        findings.error(f"{place}, blocks", f"{quoted(taken)} has a chat, which no model takes", "Take it out.")
    if settings.chat_budget and settings.chat_tokens:
        findings.error(f"{place}, chat_tokens", "chat_budget is set too", "Keep one of the two caps.")
    elif settings.chat_budget and design.chats and not meter_of(design).is_money:
        remedy = 'Add prices = { "NAME" = { input = 0.4, output = 1.6 } } for each model, or set chat_tokens instead.'
        findings.error(f"{place}, chat_budget", "a model of a chat has no prices", remedy)


def _check_turns(design: Design, chat: Chat, findings: Findings) -> None:
    section = f'question "{chat.name}"'
    others = [name for name, question in design.questions.items() if not isinstance(question, Chat)]
    are_known = check_known(chat.after_each, others, "question but a chat", f"{section}, after_each", findings)
    if not (chat.follow and are_known):
        return
    check_known([chat.follow], chat.after_each, "question in after_each", f"{section}, follow", findings)
    if (guide := design.questions.get(chat.follow)) and not (chat.at_once > 1 and _favours_one(design, guide)):
        remedy = f'Set at_once to 2 or more. Name a pick, or a rating with each = "{chat.name}", that must be answered.'
        findings.error(f"{NAME}, {section}, follow", f'"{chat.follow}" does not choose among replies', remedy)


def _favours_one(design: Design, question: Question) -> bool:
    is_pick = question.compares_texts and question.level == "nominal"
    is_rated = question.is_rating and bool(question.repeats_for) and not question.grid
    is_sure = not (question.optional or question.when)
    return is_about_replies(question, design.questions) and (is_pick or is_rated) and is_sure


def _check_block(design: Design, block: Block, findings: Findings) -> None:
    place, parts = f'{NAME}, block "{block.name}"', design.parts[block.name]
    chats = [part.chat for part in parts if part.chat]
    if len({chat.at_once for chat in chats}) > 1:
        findings.error(place, "its chats differ in at_once", "Give each a block of its own.")
    if chats and (block.check or design.compared_in(block.name)):
        what = "a check cannot have a chat" if block.check else "it has a chat, and compares an item's texts too"
        findings.error(place, what, "Give the chat a block of its own.")
    for step in group_by(parts, lambda part: part.step).values():
        if _can_skip_the_wait(design, step):
            what = "min_seconds is kept on a chat's page, so whoever skips the chat would not wait"
            findings.error(place, what, "Give the chat a step of its own.")
    for part in parts:
        for question in (one for one in part.questions if is_about_replies(one, design.questions)):
            if not all(_follows_a_chat(parts, part, arm) for arm in design.arm_names if block.runs_in(arm)):
                what = f'question "{question.name}" is about replies, and someone could meet it without a chat'
                findings.error(place, what, "Ask it after a chat in this block, with that chat's arms and when.")
            elif other := _chat_in_between(design, block, part, question):
                what = f'question "{question.name}" is about "{question.repeats_for}", but would be asked of "{other}"'
                findings.error(place, what, "Ask it straight after its own chat, in that chat's arms.")
            elif question.compares_texts and not 1 < len(question.compares) == part.replies:
                what = f'question "{question.name}" compares replies, and the chat has {part.replies} at a time'
                findings.error(place, what, "Set at_once on the chat to the number that are compared, 2 or more.")


def _can_skip_the_wait(design: Design, step: Sequence[Part]) -> bool:
    """Whether someone can skip all of a step's chats, which keep its least time, and still be asked something in it."""
    chats = [part.chat for part in step if part.chat]
    if not (chats and all(chat.when for chat in chats) and any(part.min_seconds for part in step)):
        return False
    others = (question for part in step if not part.chat for question in part.questions)
    return any(not is_about_replies(question, design.questions) for question in others)


def _chat_in_between(design: Design, block: Block, asking: Part, question: Question) -> str:
    """Name the chat that some arm has last before a question, if the question names another with `each`."""
    if not isinstance(design.questions.get(question.repeats_for or ""), Chat):
        return ""
    before = [part for part in design.parts[block.name][: (asking.number or 0) + 1] if part.chat]
    arms = (arm for arm in design.arm_names if block.runs_in(arm) and asking.runs_in(arm))
    latest = (next((part.chat for part in reversed(before) if part.runs_in(arm)), None) for arm in arms)
    return next((chat.name for chat in latest if chat and chat.name != question.repeats_for), "")


def _follows_a_chat(parts: Iterable[Part], asking: Part, arm: str) -> bool:
    earlier = (part for part in parts if part.chat and part.runs_in(arm) and (part.number or 0) <= (asking.number or 0))
    if asking.needs_chat or not asking.runs_in(arm):
        return True
    return any(part.when.items() <= asking.when.items() for part in earlier)


def review_cap(design: Design, items: Iterable[Item], plan: Plan, findings: Findings) -> None:
    meter = meter_of(design)
    if not design.chats or meter.cap is None or findings.errors:
        return
    if (each := most_for_one_person(design, plan, items)) > meter.cap:
        what = f"one person's chats can take {meter.words(each)}, so nobody could start"
        remedy = "Raise the cap, or lower turns, max_length or max_tokens."
        findings.error(f"{NAME}, models, {'chat_budget' if meter.is_money else 'chat_tokens'}", what, remedy)
