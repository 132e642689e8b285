from django.http import HttpRequest

from annotation.admin.actions import StudyAction
from annotation.models import Study

ACTIONS: list[type[StudyAction]] = []


def panel(request: HttpRequest, study: Study) -> str:
    return ""
