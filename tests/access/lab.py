"""A lab's server: one study with a row of every kind, its owner and its viewer, and someone who owns another."""

from dataclasses import dataclass
from io import BytesIO
from zipfile import ZipFile, is_zipfile

from django.contrib.auth.models import User
from django.test import Client

from annotation.authoring import drafts
from annotation.core import api_tokens
from annotation.modelruns import model_walk, runs
from annotation.models import Study, Trial
from annotation.participation.slots import claim
from annotation.rationales.models import Feedback, Generation
from annotation.recruiting.recruitments import launch_link
from annotation.studies.owners import set_members
from tests.admin.pages import RATED, make_study
from tests.support.studies import HEAD, answer, first_answers

MARK = "undisclosed"  # In the study's slug, its title, its items and its answers.
WORKER = "5f3c9a17be204d68a1c0e7d2"
EXAMPLE = {"passage": "A passage.", "question": "Why?", "answers": '[["So"]]', "options": ""}


@dataclass
class Lab:
    study: Study
    owner: User
    viewer: User
    outsider: User

    @property
    def secrets(self):
        """What names a person, or lets its holder earn money."""
        held = self.study.assignments.values_list("token", "code")
        return [WORKER, *self.study.recruitments.values_list("token", flat=True), *(s for pair in held for s in pair)]


def furnish(folder):
    owner, viewer, outsider = (User.objects.create_user(name, is_staff=True) for name in ("olga", "vera", "theo"))
    items = [{"id": str(n), "text": f"An {MARK} sentence.", "label": "Yes", **EXAMPLE} for n in range(1, 7)]
    study = make_study(folder / MARK, owner, items=items, body=RATED, head=HEAD.replace("small", MARK))
    make_study(folder / "other", outsider, finishers=1)
    set_members(study, [owner], [viewer])
    answer(claim(launch_link(study), WORKER), choose=_pasting_the_id)
    runs.start(model_walk.prepare(study.version, "openai:fake"))
    _add_feedback(study)
    drafts.from_study(owner, study)
    choices = {"rows": 1, "columns": [["rater", [WORKER]]], "roles": ["RATER"], "models": [], "by_hand": False}
    owner.imports.create(name=f"{MARK}.csv", table=WORKER.encode(), choices=choices)
    api_tokens.issue(owner, "notebook")
    return Lab(study, owner, viewer, outsider)


def _add_feedback(study):
    trial = Trial.objects.filter(assignment__participant__platform_id=WORKER).exclude(item="").first()
    place = {"version": study.version, "example": trial.item, "format": "procedural", "outcome": "answered"}
    rationale = Generation.objects.create(step="rationale", text=MARK, model="openai:fake", **place)
    said = {"location": ["Step 1"], "issue": ["other"], "description": f"I am {WORKER}.", "suggestion": WORKER}
    feedback = Feedback.objects.create(trial=trial, rationale=rationale, **said)
    Generation.objects.create(step="revised_rationale", text=WORKER, feedback=feedback, model="openai:fake", **place)


def _pasting_the_id(page):
    return first_answers(page) | ({"why": [f"It is {MARK}. I am {WORKER}."]} if page.fields else {})


def logged_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def with_token(user, full_access=True):
    return Client(headers={"Authorization": f"Bearer {api_tokens.issue(user, 'test', full_access=full_access)}"})


def text_of(response):
    """With its headers, and with an archive unpacked."""
    content = response.getvalue()
    if is_zipfile(BytesIO(content)):
        archive = ZipFile(BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return f"{response.headers}{content.decode(errors='replace')}"
