"""The `rank` kind of question."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import JsonValue, TypeAdapter, ValidationError

from annotation.engine.questions.base import SIDES, Asked, Context, Field, Mind, Sent, Unusable, dotted
from annotation.engine.questions.comparing import Comparing, side_named
from annotation.llm.exchange import schema_of
from annotation.llm.json_replies import field_in

RANKS = TypeAdapter(dict[str, int])


class Rank(Comparing):
    """Shown texts, put in order by dragging or with radio buttons. Stores each column's rank, where 1 is the best."""

    template = "participation/fields/rank.html"
    assets = ("participant/rank.css", "participant/rank.js")
    phrases = "rank_"
    level = "ranking"
    can_be_scored = False

    ties: bool = False
    """Whether several texts can have the same rank."""

    def field(self, name: str, part: str, context: Context) -> Field:
        return replace(super().field(name, part, context), settings=(("ties", self.ties),))

    @classmethod
    def form(cls, field: Field, sent: Sent) -> Mapping[str, Any]:
        names = [dotted(field.name, option.value) for option in field.options]
        rows = [(name, option.label, sent.get(name, ())) for name, option in zip(names, field.options, strict=True)]
        return {"rows": rows, "ranks": [str(rank) for rank in range(1, len(rows) + 1)]}

    @classmethod
    def gather(cls, field: Field, sent: Sent) -> Sequence[str]:
        """Pack the ranks as a JSON object by side, which is how a model's come."""
        given = {option.value: " ".join(sent.get(dotted(field.name, option.value), ())) for option in field.options}
        return [json.dumps(given)] if "".join(given.values()).strip() else sent.get(field.name, ())

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        words, sides = asked.context.words, asked.context.sides
        try:
            ranks = RANKS.validate_json("".join(values))
        except ValidationError:
            raise Unusable(words["rank_every"]) from None
        if ranks.keys() != sides.keys() or not all(1 <= rank <= len(sides) for rank in ranks.values()):
            raise Unusable(words["rank_every"])
        if not self.ties and len(set(ranks.values())) < len(ranks):
            raise Unusable(words["rank_no_ties"])
        if 1 not in ranks.values():
            raise Unusable(words["rank_first"])
        return {sides[side]: rank for side, rank in ranks.items()}

    def cell(self, answer: Any) -> str:
        return json.dumps(dict(sorted(answer.items(), key=lambda pair: pair[::-1])), ensure_ascii=False)

    def in_words(self, asked: Asked, cell: str) -> str:
        captions = {column: asked.context.captions[side] for side, column in asked.context.sides.items()}
        return "\n".join(f"{rank}. {captions[column]}" for column, rank in json.loads(cell).items())

    def for_researcher(self, asked: Asked, cell: str) -> str:
        lines = zip(self.in_words(asked, cell).split("\n"), json.loads(cell), strict=False)
        return "\n".join(f"{line} ({column})" for line, column in lines)

    def exported(
        self, cell: str, gold: str, row: Mapping[str, str], sides: Sequence[str]
    ) -> Sequence[Mapping[str, Any]]:
        ranks, letters = json.loads(cell or "{}"), dict(zip(sides, SIDES, strict=False))
        return [
            {
                "system": column,
                "answer": str(rank or ""),
                "value": rank,
                "original_value": rank,
                "side": letters[column],
            }
            for column in self.columns
            for rank in [ranks.get(column)]
        ]

    @classmethod
    def prompt(cls, field: Field) -> str:
        ties = "Equally good ones can share a rank." if field.setting("ties") else "Use each rank once."
        shape = ", ".join(f"{json.dumps(option.label, ensure_ascii=False)}: RANK" for option in field.options)
        how = f"Give each a rank from 1, the first place, to {len(field.options)}. {ties}"
        return f'{super().prompt(field)}\n{how}\nReply with only a JSON object: {{"ranks": {{{shape}}}}}'

    @classmethod
    def reply_schema(cls, field: Field) -> dict[str, Any]:
        rank = {"type": "integer", "enum": list(range(1, len(field.options) + 1))}
        return schema_of(ranks=schema_of(**{option.label: rank for option in field.options}))

    @classmethod
    def read_reply(cls, field: Field, reply: str) -> Sequence[str]:
        if not isinstance(said := field_in(reply, "ranks"), dict):
            return ()
        ranks = {side_named(field.options, name): rank for name, rank in said.items()}
        return [json.dumps(ranks)] if len(ranks) == len(said) else ()

    @classmethod
    def any_answer(cls, field: Field) -> list[str]:
        return [json.dumps({option.value: rank for rank, option in enumerate(field.options, 1)})]

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        ranks, rank = {}, 1
        for place, side in enumerate(self.preferences(asked, mind), 1):
            ranks[side] = rank = rank if self.ties and mind.own.random() < 0.2 else place
        return [json.dumps(ranks)]
