"""Archiving a study, and bringing it back."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from annotation.models import Study
from annotation.recruiting import archiving
from annotation.studies.admin.actions import Section, StudyAction, add_section


class Archive(StudyAction):
    name = "archive"
    label = "Archive"

    @classmethod
    def offered(cls, study: Study) -> bool:
        return not study.archived_at

    def get(self, request: HttpRequest) -> HttpResponse:
        if self.study.archived_at:
            return self.back()
        title = f"Archive this {'rehearsal' if self.study.is_rehearsal else 'study'}?"
        return self.render(title, obstacles=archiving.obstacles(self.study))

    def post(self, request: HttpRequest) -> HttpResponse:
        archiving.archive(self.study, self.actor)
        return self.done(f"{self.study} is archived.")


class BringBack(StudyAction):
    name = "unarchive"
    label = "Bring back from the archive"

    @classmethod
    def offered(cls, study: Study) -> bool:
        return bool(study.archived_at)

    def post(self, request: HttpRequest) -> HttpResponse:
        archiving.bring_back(self.study, self.actor)
        return self.done(f"{self.study} is back in the list of studies.")


def panel(request: HttpRequest, study: Study) -> str:
    """Show what has come up since the study was archived."""
    waiting = archiving.unfinished_business(study) if study.archived_at else []
    return render_to_string("recruiting/admin/study_archived.html", {"waiting": waiting}) if waiting else ""


add_section(Section(5, "", panel=panel))
add_section(Section(98, "Manage", [Archive, BringBack]))
