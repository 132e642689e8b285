"""Studies, and how far they have got."""

from dataclasses import fields
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.api.base import PageQuery, Pager, StudyView, described, page_of
from annotation.api.runs import RunSerializer
from annotation.models import Study
from annotation.participation import progress
from annotation.studies.owners import is_owner


class StudySerializer(serializers.Serializer):
    slug = serializers.CharField()
    title = serializers.CharField()
    version = serializers.IntegerField(source="version.number")
    design_hash = serializers.CharField(source="version.design_hash")
    rehearsal_of = serializers.CharField(allow_null=True, help_text="If set, a practice copy with simulated data.")
    created_at = serializers.DateTimeField()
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
        found = list(_visible(request).filter(pk__gte=pager.place or 0)[: pager.limit + 1])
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


def _visible(request: Request) -> QuerySet[Study]:
    studies = Study.objects.visible_to(request.user).select_related("current", "rehearsal_of").order_by("pk")
    return studies.prefetch_related("owners", "viewers").defer("current__design", "current__texts")
