"""Checks that a study's chat models answer: before a launch or an edit, and again after chats have failed.

A model whose reasoning has no opening mark is refused, since people would read that reasoning as it streams.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.leases import Work
from annotation.engine.flow.talk import Sample, request_for
from annotation.engine.questions.chat import Chat
from annotation.engine.spec.schema import Design
from annotation.llm.backends import make_chat_backend
from annotation.llm.exchange import Unavailable
from annotation.llm.reasoning import starts_unmarked
from annotation.modelruns.chat.calls import judged
from annotation.models import Assignment, Message, Recruitment, Study
from annotation.money import chat_budget
from annotation.participation.chats import CHECK_DELAY, RECENT
from annotation.studies.version_cache import script_of

GREETING = Sample(1, "", "Hello. Please reply with one short sentence.")
TRIES, MOST_ADAPTATIONS, AT_ONCE = 2, 6, 8
UNMARKED = (
    "Its reply starts with reasoning that nothing marks, which people would read as it is written. Start its server "
    "with a reasoning parser, or turn its reasoning off in the chat's parameters."
)


def before_launch(study: Study, spends: bool) -> None:
    _require_answers(_uses(script_of(study.current_id).design), spends, "launched")


def before_edit(study: Study, design: Design) -> None:
    """Check what is new in its calls, since a study that is open, or has a draft, needs no launch after an edit."""
    offers = study.recruitments.filter(state__in=[*Recruitment.PROMISING, Recruitment.State.DRAFT])
    if not (design.chats and offers):
        return
    known = {_setup(*use) for use in _uses(script_of(study.current_id).design)}
    new = [use for use in _uses(design) if _setup(*use) not in known]
    live = (one for one in offers if one.venue == Recruitment.Venue.LIVE and one.state in Recruitment.PROMISING)
    _require_answers(new, any(not one.is_link for one in live), "loaded")


def _setup(chat: Chat, model: str) -> tuple[str, str]:
    return model, chat.model_dump_json(include={"temperature", "max_tokens", "parameters"})


def _require_answers(uses: list[tuple[Chat, str]], spends: bool, done: str) -> None:
    if spends and any(chat.is_scripted for chat, _ in uses):
        raise Refusal("A chat has a scripted model, which is only for trying things out. Name real ones in models.")
    if faults := _faults(uses):
        raise Refusal(f"Nothing was {done}, because a chat's model does not answer as it must. {' '.join(faults)}")


def check_again(work: Work) -> None:
    """Ask the models that failed last. While this job is pending, nobody new starts."""
    study = Study.objects.get(pk=work.study_id)
    failed = Message.objects.filter(assignment__study=study, assignment__state=Assignment.State.MODEL_FAILED)
    names = set(failed.exclude(error="").order_by("-pk").values_list("model", flat=True)[:RECENT])
    is_recruiting = study.recruitments.filter(state__in=Recruitment.PROMISING).exists()
    uses = _uses(script_of(study.current_id).design)
    if is_recruiting and _faults((chat, model) for chat, model in uses if model in names):
        jobs.enqueue(chat_budget.CHECK, study.pk, delay=CHECK_DELAY)


def _uses(design: Design) -> list[tuple[Chat, str]]:
    return [(chat, model) for chat in design.every_chat for model in chat.models]


def _faults(uses: Iterable[tuple[Chat, str]]) -> list[str]:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(dict.fromkeys(filter(None, pool.map(lambda use: _fault(*use), uses))))


def _fault(chat: Chat, model: str) -> str:
    """Send one message as a person's would be sent, with the chat's own settings. Blank if a reply comes."""
    try:
        backend = make_chat_backend(model)
    except Unavailable as error:
        return f"{model}: {error}"
    request = request_for(chat, [] if chat.opening else [GREETING], not chat.opening, "A", {}, {})
    request, failures = request if chat.is_scripted else replace(request, on_text=len), 0
    for _ in range(TRIES + MOST_ADAPTATIONS):
        whole = backend.complete([request])[0]
        if (reply := judged(whole)).outcome in ("replied", "truncated"):
            return f"{model}: {UNMARKED}" if starts_unmarked(whole.text) else ""
        failures += reply.remedy != "adapt"
        if failures == TRIES or reply.remedy == "stop":
            break
    return f"{model}: {reply.error}"
