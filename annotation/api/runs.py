"""Having a model take a study."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import Flag, Input, StudyView, described
from annotation.modelruns import model_walk, runs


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
