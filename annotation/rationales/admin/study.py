"""A study of rationales: generating them, their scores and pools, and the state of their revisions."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from annotation.core.admin import markup
from annotation.modelruns import run_costs, runs
from annotation.modelruns.admin.runs import RunForm
from annotation.models import Study, Version
from annotation.rationales.admin.judging import Judge, JudgeWithModel
from annotation.rationales.design.pools import describe_range
from annotation.rationales.design.settings import rationales_of
from annotation.rationales.loop import controls, generating, judging, originals, revising
from annotation.rationales.loop.generations import reviser_of
from annotation.rationales.loop.originals import percent
from annotation.rationales.models import Feedback
from annotation.studies.admin.actions import Section, StudyAction, add_section
from annotation.studies.version_cache import script_of


class GenerateForm(RunForm):
    limit = forms.IntegerField(label="First N examples (optional)", required=False, min_value=1, max_value=10**9)
    field_order = ["model", "limit"]


class Generate(StudyAction):
    name = "generate"
    label = "Generate rationales"

    @classmethod
    def offered(cls, study: Study) -> bool:
        is_settled = study.version.state == Version.State.PLANNED and (study.is_rehearsal or study.recruitments.all())
        return bool(study.version.recipe_hash) and not is_settled

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._confirmation(GenerateForm(initial={"model": self.study.version.generated_by}))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = GenerateForm(request.POST)
        if not (form.is_valid() and self.study.version.recipe_hash):
            return self._confirmation(form)
        run = generating.prepare(self.study.version, form.cleaned_data["model"], form.cleaned_data["limit"], self.actor)
        runs.start(run, form.limits, actor=self.actor)
        return self.done("The run has started, and makes the plan when it ends. You can leave this page.", run)

    def _confirmation(self, form: GenerateForm) -> HttpResponse:
        version = self.study.version
        generating.refuse_if_frozen(version)
        material = generating.material_of(version)
        facts = {"Examples": f"{len(material.examples):,}", "Formats": ", ".join(material.formats)}
        facts |= run_costs.as_facts(version, generating.estimate(version, material))
        return self.render(self.label, form=form, facts=facts, replaces=version.generations.exists())


class Revise(StudyAction):
    name = "revise"

    def post(self, request: HttpRequest) -> HttpResponse:
        queued = revising.start(self.study)
        return self.done("The waiting revisions are queued." if queued else "No revision is waiting.")


def panel(request: HttpRequest, study: Study) -> str:
    version, script = study.version, script_of(study.current_id)
    if not (settings := rationales_of(script.design)):
        return ""
    scores, formats = originals.scores_by_dataset(version), len(originals.formats_of(version))
    context = {
        "study": study,
        "scores": [_scores(dataset, own) for dataset, own in scores.items()],
        "incomplete": len(originals.incomplete(version)),
        "pools": originals.pool_sizes(version) if scores else {},
        "kept": formats and describe_range(settings.wrong_in(formats), formats),
        "generations": markup.list_url("generation", study),
        "repair": Judge.offered(study) and _repair(study),
    }
    return render_to_string("rationales/admin/study_rationales.html", context, request)


def _scores(dataset: str, scores: list[originals.Score]) -> dict[str, Any]:
    rows = [{"score": one, "accuracy": percent(one.accuracy), "f1": percent(one.f1)} for one in scores]
    return {"dataset": dataset, "rows": rows, "spans": any(one.f1 is not None for one in scores)}


def _repair(study: Study) -> dict[str, Any]:
    judgeable = judging.judgeable(study).count()
    made = controls.last_steps(study.pk).exclude(outcome__in=runs.ASKED_AGAIN).count()
    waiting = revising.waiting(study).count() + controls.waiting(study.pk).count()
    return {
        "url": markup.list_url("feedback", study),
        "critiques": Feedback.objects.in_study(study).count(),
        "revised": judgeable,
        "judged": judgeable - judging.queue(study, "").count(),
        "controls": {"made": made} if made or controls.is_on(study.pk) else None,
        "waiting": waiting,
        "most_calls": 2 * waiting,
        "advice": revising.advice_on_cut_offs(study),
        "obstacle": "" if reviser_of(study.version) else revising.NO_REVISER,
    }


add_section(Section(30, "Models", [Generate, Revise, Judge, JudgeWithModel], panel, for_viewers=True))
