"""Studies, how far they have got, and having a model take one."""

from dataclasses import fields
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.api.base import Flag, Input, PageQuery, Pager, StudyView, described, page_of
from annotation.modelruns import model_walk, runs
from annotation.models import Study
from annotation.participation import progress
from annotation.studies.owners import is_owner


class RunSerializer(serializers.Serializer):
    run = serializers.IntegerField(source="pk")
    purpose = serializers.CharField()
    model = serializers.CharField()
    state = serializers.CharField(help_text="queued, running, done, failed, cancelled, or open if it has no end.")
    done = serializers.IntegerField(source="job.done", allow_null=True)
    total = serializers.IntegerField(source="job.total", allow_null=True)
    failed = serializers.IntegerField(help_text="Requests given up on or cut off. Start it again to retry them.")
    error = serializers.CharField(source="job.error", allow_null=True)


class RunOrder(Input):
    model = serializers.CharField(max_length=210, help_text="BACKEND:NAME")
    concurrency = serializers.IntegerField(
        default=runs.DEFAULT_CONCURRENCY, min_value=1, max_value=runs.MOST_CONCURRENCY
    )
    max_calls = serializers.IntegerField(default=None, allow_null=True, min_value=1, max_value=10**9)
    max_total_tokens = serializers.IntegerField(default=None, allow_null=True, min_value=1, max_value=10**12)
    confirm = Flag(default=False, help_text="Without it, you get the estimate and nothing starts.")


class RunOutcomeSerializer(serializers.Serializer):
    calls = serializers.IntegerField(help_text="Estimated before the cache, and without retries.")
    input_tokens = serializers.IntegerField()
    usual_output_tokens = serializers.IntegerField(help_text="The most, if no call is retried or needs more room.")
    most_output_tokens = serializers.IntegerField(help_text="A bound, with room to think and every retry.")
    warnings = serializers.ListField(child=serializers.CharField())
    run = RunSerializer(allow_null=True, help_text="Null unless it was confirmed.")


class RunModel(StudyView):
    @described("run_model", "launching", RunOutcomeSerializer, summary="Have a model take it", request=RunOrder)
    def post(self, request: Request, slug: str) -> Response:
        """As `studyapp runmodel`, in the background. A repeat resumes the same run, and asks only for what it lacks."""
        order, run = RunOrder.read(request.data), None
        version, model = self.study.version, runs.model_name(order.pop("model"))
        estimate, warnings = model_walk.estimate(version, model), model_walk.warnings(version)
        if order.pop("confirm"):
            run = model_walk.prepare(version, model)
            runs.start(run, runs.Limits(**order), actor=self.actor)
            run.refresh_from_db()
        return Response(RunOutcomeSerializer(vars(estimate) | {"run": run, "warnings": warnings}).data)


class StudySerializer(serializers.Serializer):
    slug = serializers.CharField()
    title = serializers.CharField()
    version = serializers.IntegerField(source="version.number")
    design_hash = serializers.CharField(source="version.design_hash")
    rehearsal_of = serializers.CharField(allow_null=True, help_text="If set, a practice copy with simulated data.")
    created_at = serializers.DateTimeField()
    archived_at = serializers.DateTimeField(allow_null=True, help_text="If set, it is archived.")
    owners = serializers.ListField(child=serializers.CharField(), source="owners.all")
    viewers = serializers.ListField(child=serializers.CharField(), source="viewers.all")
    role = serializers.SerializerMethodField(help_text="Yours: owner or viewer.")

    def get_role(self, study: Study) -> str:
        return "owner" if is_owner(self.context["user"], study) else "viewer"


class TallySerializer(serializers.Serializer):
    def get_fields(self) -> dict[str, Any]:
        counts = [field.name for field in fields(progress.Tally) if field.type is int]
        return {name: serializers.IntegerField() for name in (*counts, "needed")}


class CoverageSerializer(serializers.Serializer):
    cells = serializers.IntegerField()
    full = serializers.IntegerField()
    partial = serializers.IntegerField()
    empty = serializers.IntegerField()


class BalanceSerializer(serializers.Serializer):
    currency = serializers.CharField()
    owed = serializers.DecimalField(14, 2)
    uncertain = serializers.DecimalField(14, 2, help_text="Sent, with no word yet of whether it arrived.")
    paid = serializers.DecimalField(14, 2)


class ProgressSerializer(serializers.Serializer):
    people = TallySerializer()
    arms = serializers.DictField(child=TallySerializer())
    coverage = CoverageSerializer()
    money = BalanceSerializer(many=True)
    runs = RunSerializer(many=True)


class Studies(APIView):
    PAGE = page_of("Studies", StudySerializer(many=True))

    @described("list_studies", "studies", PAGE, summary="Your studies", parameters=[PageQuery])
    def get(self, request: Request) -> Response:
        """Those that you own or may view, the oldest first."""
        pager = Pager(request)
        studies = Study.objects.visible_to(request.user).select_related("current", "rehearsal_of").order_by("pk")
        studies = studies.prefetch_related("owners", "viewers").defer("current__design", "current__texts")
        found = list(studies.filter(pk__gte=pager.place or 0)[: pager.limit + 1])
        shown = StudySerializer(found[: pager.limit], many=True, context={"user": request.user})
        return pager.respond(shown.data, found[-1].pk if len(found) > pager.limit else None)


class OneStudy(StudyView):
    for_viewers = True

    @described("get_study", "studies", StudySerializer, summary="One study")
    def get(self, request: Request, slug: str) -> Response:
        """As in the list."""
        return Response(StudySerializer(self.study, context={"user": request.user}).data)


class Progress(StudyView):
    for_viewers = True

    @described("get_progress", "studies", ProgressSerializer, summary="How far it has got")
    def get(self, request: Request, slug: str) -> Response:
        """The figures of the study's page in the admin."""
        study = self.study
        found = {
            "people": progress.tallies([study])[study.pk],
            "arms": progress.by_arm(study),
            "coverage": progress.coverage(study),
            "money": progress.balances(study),
            "runs": study.runs.select_related("job").order_by("pk"),
        }
        return Response(ProgressSerializer(found).data)
