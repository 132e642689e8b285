"""What can be done with a study's design: preview, edit, download, copy and rehearse it."""

from django import forms
from django.http import HttpRequest, HttpResponse

from annotation.authoring import copying, drafts, rehearsal_deletion, simulation
from annotation.authoring.admin.drafts import zipped
from annotation.authoring.admin.previews import PreviewStudy, StudyFrame
from annotation.models import Study
from annotation.results.masking import without_listed_ids
from annotation.studies.admin.actions import Section, StudyAction, add_section, refusals_on
from annotation.studies.version_cache import design_of

MOST_SIMULATED = 10_000


class EditStudy(StudyAction):
    name = "edit"
    label = "Edit the study"
    when_archived = False

    @classmethod
    def offered(cls, study: Study) -> bool:
        return not study.is_rehearsal

    def post(self, request: HttpRequest) -> HttpResponse:
        return self.back(drafts.from_study(request.user, self.study))


class DownloadFolder(StudyAction):
    name = "folder"
    label = "Download the folder"
    for_viewers = True

    def get(self, request: HttpRequest) -> HttpResponse:
        """Send a zip that is named after the real study, so that loading it again updates that study."""
        version = self.study.version
        files, design = drafts.copy_of(version), design_of(version)
        for name in version.files.filter(digest="").values_list("name", flat=True) if self.is_viewer else ():
            files[name] = without_listed_ids(files[name], design)
        return zipped((self.study.rehearsal_of or self.study).slug, files)


class SimulateForm(forms.Form):
    participants = forms.IntegerField(
        label="People who finish", min_value=1, max_value=MOST_SIMULATED, help_text="Drop-outs are replaced."
    )
    seed = forms.IntegerField(
        initial=0, min_value=0, max_value=10**9, help_text="The same seed gives the same answers."
    )


class Simulate(StudyAction):
    name = "simulate"
    label = "Rehearse with simulated people"
    when_archived = False

    @classmethod
    def offered(cls, study: Study) -> bool:
        return not study.is_rehearsal

    def get(self, request: HttpRequest) -> HttpResponse:
        everyone = min(self.study.version.slots.count(), 1_000) or 1
        return self.render("Rehearse", form=SimulateForm(initial={"participants": everyone}))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = SimulateForm(request.POST)
        with refusals_on(form):
            if form.is_valid():
                copy = simulation.start(self.study, form.cleaned_data["participants"], form.cleaned_data["seed"])
                return self.done("The simulated people are on their way.", copy)
        return self.render("Rehearse", form=form)


class CopyForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="Participants see it.")
    name = forms.RegexField(
        r"^[a-z0-9]([a-z0-9_]|-(?!-))*(?<![-_])$",
        max_length=60,
        strip=True,
        help_text="It names the study in lists, downloads and commands.",
        error_messages={"invalid": "Use lower-case letters and digits, with - between words, as in pilot-2."},
    )


class CopyStudy(StudyAction):
    name = "copy"
    label = "Copy the study"

    @classmethod
    def offered(cls, study: Study) -> bool:
        return not study.is_rehearsal

    def get(self, request: HttpRequest) -> HttpResponse:
        start = {"title": self.study.title, "name": copying.suggest_name(request.user, self.study)}
        return self.render(self.label, form=CopyForm(initial=start))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = CopyForm(request.POST)
        with refusals_on(form):
            if form.is_valid():
                draft = copying.copy_as_draft(request.user, self.study, **form.cleaned_data)
                return self.done(f"This draft is a copy of {self.study}, which stays as it is.", draft)
        return self.render(self.label, form=form)


class DeleteRehearsal(StudyAction):
    name = "delete-rehearsal"
    label = "Delete the rehearsal"

    @classmethod
    def offered(cls, study: Study) -> bool:
        return study.is_rehearsal

    def get(self, request: HttpRequest) -> HttpResponse:
        counts = {"attempts": self.study.assignments.count(), "runs": self.study.runs.count()}
        return self.render("Delete this rehearsal?", obstacles=rehearsal_deletion.obstacles(self.study), **counts)

    def post(self, request: HttpRequest) -> HttpResponse:
        rehearsal_deletion.delete(self.study, self.actor)
        return self.done(f"The rehearsal {self.study} is deleted.", self.study.rehearsal_of)


add_section(Section(10, "Design", [PreviewStudy, StudyFrame, EditStudy, Simulate, DownloadFolder]))
add_section(Section(97, "Manage", [CopyStudy]))
add_section(Section(99, "Manage", [DeleteRehearsal]))
