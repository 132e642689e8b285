"""The judging queue. Its page holds neither of the model's answers, nor who the critic was, nor another's labels."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect

from annotation.modelruns import run_costs, runs
from annotation.modelruns.admin.runs import RunForm
from annotation.models import Study
from annotation.rationales.diff import word_diff
from annotation.rationales.loop import feedback_calls, judging
from annotation.rationales.models import Coding, Feedback
from annotation.rationales.plugins.feedback import Feedback as FeedbackQuestion
from annotation.rationales.privacy import mask_for, masked
from annotation.results.masking import masker_of
from annotation.studies.admin.actions import StudyAction
from annotation.studies.version_cache import script_of


class RepairAction(StudyAction):
    @classmethod
    def offered(cls, study: Study) -> bool:
        questions = script_of(study.current_id).design.question if study.version.recipe_hash else ()
        return any(isinstance(question, FeedbackQuestion) for question in questions)


class Judge(RepairAction):
    """`?second=1` is the second judge's queue, `after` skips ahead in a queue, and `feedback` opens one again."""

    name = "judge"
    label = "Judge revisions"

    def get(self, request: HttpRequest) -> HttpResponse:
        second = "second" in request.GET
        queue = judging.queue(self.study, self.actor, second)
        ahead = queue.with_context().filter(**{"rank__gt": _number(request.GET.get("after"), -1)})
        feedback = self._find(request.GET["feedback"]) if "feedback" in request.GET else ahead.first()
        own = judging.judged_by(self.study, self.actor)
        shown = own.filter(feedback=feedback).first() if feedback else None
        previous = (own.filter(pk__lt=shown.pk) if shown else own).first()
        context = {
            "second": second,
            "left": queue.count(),
            "done": own.count(),
            "other_left": judging.queue(self.study, self.actor, not second).count(),
            "start_url": self._url(),
            "previous_url": previous and self._url(feedback=previous.feedback_id),
        }
        return self.render("Judge revisions", **context, **(self._case(feedback, bool(shown)) if feedback else {}))

    def post(self, request: HttpRequest) -> HttpResponse:
        feedback, verdict = self._find(request.POST.get("feedback")), request.POST.get("edit_made")
        if verdict not in ("yes", "no"):
            return HttpResponseBadRequest("Say whether the edit was made: yes or no.")
        judging.label(feedback, self.actor, verdict == "yes", "leak" in request.POST)
        return redirect(self._url(after=_number(request.GET.get("after"), -1)))

    def _case(self, feedback: Feedback, judged: bool) -> dict[str, Any]:
        masker, example = masker_of(self.study.pk), feedback_calls.example_of(feedback)
        own = judging.labels_by(feedback, self.actor)
        return {
            "feedback": feedback,
            "example": example,
            "critique": masked(feedback, masker),
            "changes": word_diff(feedback.rationale.text, mask_for([feedback], masker)(vars(feedback)["revised"])),
            "leak": own.get(Coding.Label.LEAK, feedback.leak_flagged),
            "earlier": judged and ("yes" if own[Coding.Label.EDIT_MADE] else "no"),
            "skip_url": self._url(after=vars(feedback).get("rank", -1)),
        }

    def _find(self, given: str | None) -> Feedback:
        return get_object_or_404(judging.judgeable(self.study).with_context(), pk=_number(given, 0))

    def _url(self, **query: int) -> str:
        kept = {"second": 1} if "second" in self.request.GET else {}
        return f"{self.url(self.study)}?{urlencode(kept | {name: n for name, n in query.items() if n >= 0})}"


class JudgeWithModel(RepairAction):
    name = "model-judge"
    label = "Have a model judge"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._confirmation(RunForm())

    def post(self, request: HttpRequest) -> HttpResponse:
        if not (form := RunForm(request.POST)).is_valid():
            return self._confirmation(form)
        run = judging.prepare(self.study.version, form.cleaned_data["model"])
        runs.start(run, form.limits, actor=self.actor)
        return self.back(run)

    def _confirmation(self, form: RunForm) -> HttpResponse:
        facts = run_costs.as_facts(self.study.version, judging.estimate(self.study.version))
        return self.render(self.label, form=form, facts=facts)


def _number(given: str | None, default: int) -> int:
    return int(given) if given and given.isascii() and given.isdecimal() and len(given) < 19 else default
