"""A study's images and clips, for its owners and viewers."""

from django.http import HttpRequest, HttpResponse

from annotation.models import Study
from annotation.participation.views import media
from annotation.studies.admin.actions import Section, StudyAction, add_section
from annotation.studies.version_cache import script_of


class StudyMedia(StudyAction):
    name = "media"
    for_viewers = True

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.send(request, self.study)

    @staticmethod
    def send(request: HttpRequest, study: Study) -> HttpResponse:
        """Send a file of any of the study's versions."""
        scripts = map(script_of, study.versions.order_by("-number").values_list("pk", flat=True))
        found = (script.media_by_digest.get(request.GET.get(media.PARAMETER, "")) for script in scripts)
        return media.send(request, next(filter(None, found), None))


add_section(Section(90, "Design", [StudyMedia]))
