"""Every request that the rationale loop makes of a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock

from annotation.llm.exchange import Message, Request
from annotation.llm.exemplars import Pool, fitting
from annotation.llm.reasoning import without_thinking
from annotation.rationales.design.settings import USUAL_LIMITS
from annotation.rationales.examples import Example, Exemplar
from annotation.rationales.feedback import ISSUES, MISSING, NO_ERROR, Critique
from annotation.rationales.reading import read_exemplars
from annotation.rationales.templates import RationaleTemplates
from studytext.placeholders import fill

Values = Mapping[str, str]
Shot = Callable[[Exemplar], tuple[Values, str] | None]  # An exemplar's fields and its reply, if it has them.


@dataclass(frozen=True)
class Limits:
    temperature: float | None = 0
    rationale_tokens: int | None = None
    answer_tokens: int | None = None
    context_tokens: int = 4096  # For the prompt and a reply of the usual length together.
    most_exemplars: int | None = None


@cache
def shipped_exemplars(kind: str) -> list[Exemplar]:
    path = Path(__file__).parent / "exemplars" / f"{kind}.csv"
    return read_exemplars(path.name, path.read_bytes())


class Prompter:
    def __init__(
        self, templates: RationaleTemplates, limits: Limits | None = None, exemplars: Sequence[Exemplar] | None = None
    ) -> None:
        self.templates, self.limits, self.exemplars = templates, limits or Limits(), exemplars
        self._pools: dict[str, Pool] = {}
        self._lock = Lock()

    def rationale(self, example: Example, format_name: str) -> Request:
        def shot(exemplar: Exemplar) -> tuple[Values, str] | None:
            written = exemplar.rationales.get(format_name)
            return (_reading(exemplar.example), written) if written else None

        values = {**self._wording(format_name), **_reading(example)}
        return self._request("rationale", values, "rationale_tokens", few_shot=(example, shot))

    def answer(self, example: Example, format_name: str, rationale: str) -> Request:
        """Ask for an answer from a rationale, original or revised. The passage only ranks the exemplars."""

        def shot(exemplar: Exemplar) -> tuple[Values, str] | None:
            written, solved = exemplar.rationales.get(format_name), exemplar.example
            return ({"question": solved.question, "rationale": written}, solved.gold.shown) if written else None

        values = {**self._wording(format_name), "question": example.question, "rationale": _spoken(rationale)}
        return self._answering("answer", values, example, shot)

    def baseline(self, example: Example) -> Request:
        def shot(exemplar: Exemplar) -> tuple[Values, str]:
            return _reading(exemplar.example), exemplar.example.gold.shown

        return self._answering("baseline", _reading(example), example, shot)

    def revision(self, example: Example, format_name: str, rationale: str, critique: Critique) -> Request:
        values = {**self._wording(format_name), **_reading(example)}
        values |= {"rationale": _spoken(rationale), "feedback": str(critique)}
        return self._request("revision", values, "rationale_tokens")

    def critic(self, example: Example, format_name: str, rationale: str, wrong_answer: str) -> Request:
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
        return self._request("critic", values, "rationale_tokens")

    def judge(self, example: Example, format_name: str, original: str, critique: Critique, revised: str) -> Request:
        """Ask for a verdict on a revision. It shows neither of the model's answers, so the judge is blind to them."""
        values = {"question": example.question, "reference": example.gold.shown, "feedback": str(critique)}
        values |= {"rationale": _spoken(original), "revised": _spoken(revised)}
        return self._request("judge", values, "rationale_tokens")

    def _wording(self, format_name: str) -> Values:
        form = self.templates.formats[format_name]
        return {"instruction": form.instruction, "answering": form.answering, "heading": form.heading}

    def _answering(self, name: str, values: Values, example: Example, shot: Shot) -> Request:
        values = {**values, "reply": self.templates.replies[_kind(example)]}
        return self._request(name, values, "answer_tokens", (example, shot), example.options)

    def _request(
        self,
        name: str,
        values: Values,
        limit: str,
        few_shot: tuple[Example, Shot] | None = None,
        options: Sequence[str] = (),
    ) -> Request:
        prompt = self.templates.prompts[name]
        system = [Message(role="system", content=fill(prompt.system, values).strip())] if prompt.system else []
        asked = Message(role="user", content=fill(prompt.user, values))
        budget = self.limits.context_tokens - USUAL_LIMITS[limit] - _tokens([*system, asked])
        shots = self._shots(prompt.user, values, budget, *few_shot) if few_shot else []
        chosen = getattr(self.limits, limit)
        return Request(
            [*system, *shots, asked],
            chosen or USUAL_LIMITS[limit],
            self.limits.temperature,
            options,
            insists_on=["max_tokens"] if chosen else [],
            limit_setting=f"rationales.{limit}",
        )

    def _shots(self, template: str, values: Values, budget: int, example: Example, shot: Shot) -> list[Message]:
        exemplars = shipped_exemplars(_kind(example)) if self.exemplars is None else self.exemplars
        if not exemplars or self.limits.most_exemplars == 0:
            return []
        turns = {
            index: [
                Message(role="user", content=fill(template, {**values, **solved[0]})),
                Message(role="assistant", content=solved[1]),
            ]
            for index in self._pool(_kind(example), exemplars).ranked(example.question, example.passage)
            if (solved := shot(exemplars[index]))
        }
        tokens = {index: _tokens(pair) for index, pair in turns.items()}
        return [turn for index in fitting(turns, tokens, budget, self.limits.most_exemplars) for turn in turns[index]]

    def _pool(self, kind: str, exemplars: Sequence[Exemplar]) -> Pool:
        with self._lock:
            if kind not in self._pools:
                self._pools[kind] = Pool([(one.example.question, one.example.passage) for one in exemplars])
            return self._pools[kind]


def _kind(example: Example) -> str:
    return "labels" if example.options else "spans"


def _reading(example: Example) -> Values:
    return {"passage": example.passage, "question": example.question}


def _spoken(reply: str) -> str:
    """Remove a model's thinking, which may retell the passage and which no participant sees."""
    return without_thinking(reply).strip()


def _tokens(messages: Sequence[Message]) -> int:
    return Request(messages, 0).estimated_input_tokens
