"""One question on one screen, without a folder or a database."""

import pytest

from annotation.engine.flow.answers import InvalidAnswers, read_answers
from annotation.engine.flow.page import asked_on
from annotation.engine.planning.plan import Screen
from annotation.engine.spec.schema import Design
from annotation.participation.views.screens import inputs_of, render_inputs


class Asking:
    def __init__(self, kind, row=None, rotation=0, **settings):
        question = {"name": "q", "kind": kind, "label": "Well?", **settings}
        study = {"format": 1, "title": "A study", "minutes": 1, "question": [question], "block": [{"name": "main"}]}
        self.design, self.row, self.screen = Design.model_validate(study), row or {}, Screen("main", "1", rotation)
        [self.question] = self.design.question
        self.fields = tuple(asked.field for asked in asked_on(self.design, self.screen, self.row))

    def answers(self, sent):
        """`sent` is the form's values by name, or the one value of `q`."""
        return read_answers(self.design, self.screen, self.row, self._form(sent))

    def answer(self, sent):
        [answer] = self.answers(sent)
        return answer

    def refusal(self, sent):
        with pytest.raises(InvalidAnswers) as refused:
            self.answers(sent)
        return " ".join(refused.value.errors.values())

    def reply(self, text):
        """The cells that a model's reply makes, or None if it is undecided."""
        sent = self.fields[0].kind_class.read_group(self.fields[0], text, None, None)
        try:
            return [answer.answer for answer in read_answers(self.design, self.screen, self.row, sent)]
        except InvalidAnswers:
            return None

    def html(self, sent):
        return render_inputs(inputs_of(self.fields, self.design.words, self._form(sent), {}), self.design.words)

    def faults(self):
        return [f"{fault.setting}: {fault.what}" for fault in self.question.check()]

    def _form(self, sent):
        return {name: [value] for name, value in (sent if isinstance(sent, dict) else {"q": sent}).items()}
