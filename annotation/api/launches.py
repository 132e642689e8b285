"""Launching a study, and closing it."""

from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import Flag, Input, StudyView, described
from annotation.core.web import local_address
from annotation.engine.platforms import PLATFORMS
from annotation.models import Recruitment
from annotation.recruiting import launching, proposals, recruitments
from studytext.wording import listed

TRIALS = {"draft": "stops at a draft", "sandbox": "uses the sandbox"}
UNLESS_LIVE = listed(f"{platform.label} {TRIALS[platform.trial]}" for platform in PLATFORMS.values() if platform.trial)


class LaunchOrder(Input):
    on = serializers.ChoiceField(list(PLATFORMS))
    places = serializers.IntegerField(
        default=None, allow_null=True, min_value=1, max_value=10**7, help_text="The total there. Null for all."
    )
    live = Flag(default=False, help_text=f"Without it, {UNLESS_LIVE}.")
    confirm = Flag(default=False, help_text="Without it, you get the proposal and nothing is launched.")

    def validate(self, order: dict[str, Any]) -> dict[str, Any]:
        if order["confirm"] and order["live"] and not PLATFORMS[order["on"]].is_link and order["places"] is None:
            remedy = "A live launch must name its number of places. Send the `places` of its proposal."
            raise serializers.ValidationError({"places": remedy})
        return order


class CloseOrder(Input):
    recruitment = serializers.IntegerField(min_value=1, max_value=2**53)


class ProposalSerializer(serializers.Serializer):
    places = serializers.IntegerField(allow_null=True, help_text="The total to send with `confirm`.")
    added = serializers.IntegerField(help_text="How many places that would open.")
    spends = serializers.BooleanField(help_text="Whether a platform would take real money.")
    facts = serializers.DictField(child=serializers.CharField(), help_text="The cost and the rest, for a person.")
    warnings = serializers.ListField(child=serializers.CharField())


class RecruitmentSerializer(serializers.Serializer):
    recruitment = serializers.IntegerField(source="pk")
    study = serializers.CharField(help_text="A sandbox launch goes into a rehearsal copy, with a slug of its own.")
    on = serializers.CharField(source="recruiter")
    venue = serializers.CharField(help_text=", ".join(Recruitment.Venue.values))
    state = serializers.CharField(help_text=", ".join(Recruitment.State.values))
    places = serializers.IntegerField(allow_null=True)
    remote_id = serializers.CharField(allow_blank=True, help_text="The platform's id for it.")
    entry_url = serializers.SerializerMethodField()

    def get_entry_url(self, recruitment: Recruitment) -> str:
        return recruitment.address or recruitments.entry_url(recruitment, local_address(self.context["request"]))


class LaunchSerializer(serializers.Serializer):
    proposal = ProposalSerializer(allow_null=True, help_text="Null if it was confirmed.")
    recruitment = RecruitmentSerializer(allow_null=True, help_text="Null unless it was confirmed.")


class Launch(StudyView):
    @described("launch", "launching", LaunchSerializer, summary="Launch it", request=LaunchOrder)
    def post(self, request: Request, slug: str) -> Response:
        """As `studyapp launch`. `places` is a total, so a repeat launches nothing more, and a larger one adds."""
        order = LaunchOrder.read(request.data)
        asked = {"platform": order["on"], "places": order["places"], "live": order["live"]}
        asked["local_address"] = local_address(request)
        if order["confirm"]:
            outcome: Any = {"recruitment": launching.launch(self.study, **asked, actor=self.actor)}
        else:
            outcome = {"proposal": proposals.propose(self.study, **asked, actor=self.actor)}
        return Response(LaunchSerializer(outcome, context={"request": request}).data)


class Recruitments(StudyView):
    @described("list_recruitments", "launching", RecruitmentSerializer(many=True), summary="Where it is launched")
    def get(self, request: Request, slug: str) -> Response:
        """For owners, since whoever has an entry URL can earn the study's pay."""
        found = self.study.recruitments.order_by("pk")
        return Response(RecruitmentSerializer(found, many=True, context={"request": request}).data)


class Close(StudyView):
    @described("close", "launching", RecruitmentSerializer, summary="Stop recruiting", request=CloseOrder)
    def post(self, request: Request, slug: str) -> Response:
        """Those under way can finish, and are paid."""
        if not (found := self.study.recruitments.filter(pk=CloseOrder.read(request.data)["recruitment"]).first()):
            raise NotFound("The study has no recruitment with this number. They are listed at recruitments/.")
        recruitments.close(found, self.actor)
        return Response(RecruitmentSerializer(found, context={"request": request}).data)
