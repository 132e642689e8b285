"""Every request that the rationale loop makes of a model."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from annotation.llm.exchange import Message, Request
from annotation.llm.exemplars import Pool, fitting
from annotation.llm.reasoning import without_thinking
from annotation.rationales.critique import ISSUES, MISSING, NO_ERROR, Critique
from annotation.rationales.design.settings import USUAL_LIMITS, Rationales
from annotation.rationales.examples import BASELINE, Example, Exemplar
from annotation.rationales.reading import read_exemplars
from annotation.rationales.templates import RationaleTemplates
from studytext.matching import fold
from studytext.placeholders import fill

USUAL = Rationales()
Values = Mapping[str, str]


@cache
def shipped_exemplars(kind: str) -> list[Exemplar]:
    path = Path(__file__).parent / "exemplars" / f"{kind}.csv"
    return read_exemplars(path.name, path.read_bytes())


class Prompter:
    def __init__(
        self, templates: RationaleTemplates, settings: Rationales = USUAL, exemplars: Sequence[Exemplar] | None = None
    ) -> None:
        self.templates, self.settings, self.exemplars = templates, settings, exemplars
        self._pools: dict[tuple[str, str], tuple[Sequence[Exemplar], Pool]] = {}

    def rationale(self, example: Example, format_name: str) -> Request:
        return self._request("rationale", example, format_name, _reading(example))

    def answer(self, example: Example, format_name: str, rationale: str) -> Request:
        """Ask for an answer from a rationale, original or revised. The passage only ranks the exemplars."""
        values = {"question": example.question, "rationale": _spoken(rationale)}
        return self._request("answer", example, format_name, values)

    def baseline(self, example: Example) -> Request:
        return self._request("baseline", example, BASELINE, _reading(example))

    def revision(self, example: Example, format_name: str, rationale: str, critique: Critique) -> Request:
        values = {**_reading(example), "rationale": _spoken(rationale), "feedback": str(critique)}
        return self._request("revision", example, format_name, values)

    def control(self, example: Example, format_name: str, rationale: str) -> Request:
        """Ask for a revision with no feedback, under the same settings as one with it."""
        return self._request("control", example, format_name, {**_reading(example), "rationale": _spoken(rationale)})

    def critic(self, example: Example, format_name: str, rationale: str, wrong_answer: str) -> list[Message]:
        """Ask for a critique, showing what the repair screen shows a person."""
        form = self.templates.formats[format_name]
        values = {
            **_reading(example),
            "about": form.about,
            "example": f"For example, feedback on another rationale:\n{form.worked.feedback}" if form.worked else "",
            "rationale": _spoken(rationale),
            "reference": example.gold.shown,
            "answer": wrong_answer,
            "locations": ", ".join((*form.parse(rationale).locations, MISSING, NO_ERROR)),
            "issues": ", ".join(ISSUES),
        }
        return self._messages("critic", values)

    def judge(self, example: Example, original: str, critique: Critique, revised: str) -> list[Message]:
        """Ask for a verdict on a revision. It shows neither of the model's answers, so the judge is blind to them."""
        values = {"question": example.question, "reference": example.gold.shown, "feedback": str(critique)}
        values |= {"rationale": _spoken(original), "revised": _spoken(revised)}
        return self._messages("judge", values)

    def _messages(self, name: str, values: Values) -> list[Message]:
        prompt = self.templates.prompts[name]
        system = [Message(role="system", content=fill(prompt.system, values).strip())] if prompt.system else []
        return [*system, Message(role="user", content=fill(prompt.user, values))]

    def _request(self, name: str, example: Example, format_name: str, values: Values) -> Request:
        """Apply the study's settings. One that uses cut-off rationales insists on their limit, even the usual one."""
        settings, is_answer = self.settings, name in ("answer", "baseline")
        limit, may_be_cut = ("answer_tokens", False) if is_answer else ("rationale_tokens", settings.use_cut_off)
        values = {**values, "reply": self.templates.replies[_kind(example)]}
        if format_name != BASELINE:
            form = self.templates.formats[format_name]
            values |= {"instruction": form.instruction, "answering": form.answering, "heading": form.heading}
        *system, asked = self._messages(name, values)
        budget = settings.context_tokens - USUAL_LIMITS[limit] - _tokens([*system, asked])
        shots = [] if name in ("revision", "control") else self._shots(name, example, format_name, values, budget)
        chosen = {"max_tokens": getattr(settings, limit) or may_be_cut, "temperature": settings.temperature is not None}
        return Request(
            messages=[*system, *shots, asked],
            max_tokens=getattr(settings, limit) or USUAL_LIMITS[limit],
            temperature=settings.temperature or 0,
            options=example.options if is_answer else (),
            parameters=settings.parameters,
            insists_on=list(filter(chosen.get, chosen)),
            limit_setting=f"rationales.{limit}",
            may_be_cut=may_be_cut,
        )

    def _shots(self, name: str, example: Example, format_name: str, values: Values, budget: int) -> list[Message]:
        """Write the exemplars that fit as earlier turns. One with no rationale in this format is left out."""
        if self.settings.most_exemplars == 0 or (self.exemplars is not None and not self.exemplars):
            return []
        key, turns = (_kind(example), fold(example.dataset) * self.settings.has_datasets), {}
        if key not in self._pools:
            found = self._exemplars_for(*key)
            self._pools[key] = found, Pool([(one.example.question, one.example.passage) for one in found])
        exemplars, pool = self._pools[key]
        for index in pool.ranked(example.question, example.passage):
            solved, written = exemplars[index].example, exemplars[index].rationales.get(format_name, "")
            if written or format_name == BASELINE:
                asked = self._messages(name, {**values, **_reading(solved), "rationale": written})[-1]
                reply = written if name == "rationale" else solved.gold.shown
                turns[index] = [asked, Message(role="assistant", content=reply)]
        tokens = {index: _tokens(pair) for index, pair in turns.items()}
        return [turn for index in fitting(turns, tokens, budget, self.settings.most_exemplars) for turn in turns[index]]

    def _exemplars_for(self, kind: str, dataset: str) -> Sequence[Exemplar]:
        """Choose a pool. A data set gets the study's exemplars from that set, or else any with its kind of answer."""
        if self.exemplars is None or not dataset:
            return self.exemplars or shipped_exemplars(kind)
        own = [one for one in self.exemplars if fold(one.example.dataset) == dataset]
        return own or [one for one in self.exemplars if _kind(one.example) == kind] or shipped_exemplars(kind)


def _kind(example: Example) -> str:
    return "labels" if example.options else "spans"


def _reading(example: Example) -> Values:
    return {"passage": example.passage, "question": example.question}


def _spoken(reply: str) -> str:
    """Remove a model's thinking, which may retell the passage and which no participant sees."""
    return without_thinking(reply).strip()


def _tokens(messages: Sequence[Message]) -> int:
    return Request(messages, 0).estimated_input_tokens
