"""Registers the purposes of runs in which a model takes a study or answers its chats, and the checks of chats."""

from collections import Counter

from django.db.models import Count

from annotation.modelruns import model_walk, runs
from annotation.modelruns.chat import checking
from annotation.models import Message, Run
from annotation.money import chat_budget
from annotation.recruiting.launching import CHECKS
from annotation.studies.loading import BEFORE_EDIT


def _replies(run: Run) -> Counter[str]:
    own = Message.objects.filter(assignment__study=run.study_id, assignment__version=run.version_id, model=run.model)
    return Counter(dict(own.values_list("outcome").annotate(Count("pk"))))


runs.PURPOSES[model_walk.PURPOSE] = runs.Purpose(model_walk.outcomes, before_resume=model_walk.follow_study)
runs.PURPOSES[chat_budget.PURPOSE] = runs.Purpose(
    _replies, lambda run: sum(map(_replies(run).__getitem__, ("answered", "truncated")))
)
CHECKS.append(checking.before_launch)
BEFORE_EDIT.append(checking.before_edit)
