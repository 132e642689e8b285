"""Stores the answers to a feedback question as a critique."""

from annotation.participation.walk import AFTER_ANSWER, Answered
from annotation.rationales.loop import critiques
from annotation.rationales.plugins.feedback import is_critique


def record_critique(answered: Answered) -> None:
    given = zip(answered.page.fields, answered.answers, strict=True)
    if parts := [answer for field, answer in given if is_critique(field)]:
        critiques.record(answered.assignment, answered.trial, answered.row, parts)


AFTER_ANSWER.append(record_critique)
