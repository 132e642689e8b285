"""The `best_worst` kind of question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import pydantic
from pydantic import JsonValue

from annotation.engine.questions.base import Asked, Context, Field, Mind, Sent, Unusable, dotted
from annotation.engine.questions.comparing import Comparing, side_named
from annotation.llm.exchange import one_of, schema_of
from annotation.llm.json_replies import field_in
from studytext.values import Label

BEST, WORST = ENDS = "best", "worst"


class BestWorst(Comparing):
    """The best and the worst of 3 or more shown texts. Stores their columns, as `NAME.best` and `NAME.worst`."""

    template = "participation/fields/pick.html"
    phrases = "best_worst_"
    level = "ranking"
    can_be_scored = False
    fewest_texts = 3
    parts = dict.fromkeys(ENDS, "ranking")

    anchors: Annotated[tuple[Label, ...], pydantic.Field(min_length=2, max_length=2)] | None = None
    """What to call the two ends, such as `["Most polite", "Least polite"]`. By default "Best" and "Worst"."""

    def ask(self, context: Context) -> Iterator[Asked]:
        anchors = self.anchors or tuple(context.words[f"best_worst_{end}"] for end in ENDS)
        for end, anchor in zip(ENDS, anchors, strict=True):
            field = self.field(name := dotted(self.name, end), anchor, context)
            yield Asked(replace(field, group=self.name, settings=(("anchors", anchors),)), self, name, context)

    @classmethod
    def gather(cls, field: Field, sent: Sent) -> Sequence[str]:
        """Pack this end's side with the other's, after a slash. So neither end is stored without the other."""
        best, worst = (" ".join(sent.get(dotted(field.group, end), ())).strip() for end in ENDS)
        return [f"{best}/{worst}" if field.name.endswith(BEST) else f"{worst}/{best}"] if best or worst else ()

    def parse(self, asked: Asked, values: Sequence[str]) -> JsonValue:
        own, _, other = "".join(values).partition("/")
        if own not in asked.context.sides:
            raise Unusable(asked.context.words["choose_one"])
        if own == other:
            raise Unusable(asked.context.words["best_worst_same"])
        return asked.context.sides[own]

    def in_words(self, asked: Asked, cell: str) -> str:
        return asked.context.captions[self.side_of(asked, cell)]

    @classmethod
    def prompt(cls, field: Field) -> str:
        (best, worst), texts = field.setting("anchors"), ", ".join(option.label for option in field.options)
        how = f'Choose two different ones of: {texts}. Give "{best}" as "best", and "{worst}" as "worst".'
        reply = 'Reply with only a JSON object: {"best": "...", "worst": "..."}'
        return "\n".join(filter(None, (field.label, field.help, how, reply)))

    @classmethod
    def reply_schema(cls, field: Field) -> dict[str, Any]:
        return schema_of(**dict.fromkeys(ENDS, one_of([option.label for option in field.options])))

    @classmethod
    def read_group(cls, field: Field, reply: str, page: Any, script: Any) -> Mapping[str, Sequence[str]]:
        sides = {dotted(field.group, end): side_named(field.options, field_in(reply, end)) for end in ENDS}
        return {name: [side] for name, side in sides.items()} if len(set(sides.values()) - {""}) == 2 else {}

    @classmethod
    def any_answer(cls, field: Field) -> list[str]:
        return [field.options[0 if field.name.endswith(BEST) else -1].value]

    def simulate(self, asked: Asked, mind: Mind) -> list[str]:
        return [self.preferences(asked, mind)[0 if asked.stored_as.endswith(BEST) else -1]]
