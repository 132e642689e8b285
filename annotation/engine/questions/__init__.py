"""The kinds of question: one class for each, found in `KINDS` by the name that a study file gives."""

from annotation.engine.questions.base import KINDS, AnyQuestion, Question, every_setting
from annotation.engine.questions.best_worst import BestWorst
from annotation.engine.questions.chat import Chat
from annotation.engine.questions.choice import Choice
from annotation.engine.questions.likert import Likert
from annotation.engine.questions.number import Number, Slider
from annotation.engine.questions.pick import Pick
from annotation.engine.questions.rank import Rank
from annotation.engine.questions.spans import Spans
from annotation.engine.questions.text import FreeText

__all__ = ["KINDS", "USUAL_KIND", "AnyQuestion", "Question", "every_setting"]

KINDS.update(choice=Choice, likert=Likert, slider=Slider, number=Number, text=FreeText)
KINDS.update(pick=Pick, rank=Rank, best_worst=BestWorst, spans=Spans, chat=Chat)
USUAL_KIND = "choice"  # For a question that studyapp writes itself, or that an import leaves open.
