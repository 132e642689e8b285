"""The demo's account and studies. Running it again changes no study that is already there."""

import secrets
from pathlib import Path

from django.contrib.auth.models import User

from annotation.authoring.rehearsal_deletion import DELETED
from annotation.authoring.simulation import simulate
from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled, compile_folder
from annotation.models import Assignment, Job, Report, Study
from annotation.results import exclusions, reporting
from annotation.studies.loading import load, slug_for
from annotation.studies.rehearsal import make_rehearsal
from annotation.studies.waves import earlier_waves

JOB = "add_examples"


def make_account() -> tuple[User, str]:
    """Make or reset the demo's account. The password is new each time, because only its hash is kept."""
    password = secrets.token_hex(8)
    user, _ = User.objects.get_or_create(username="demo", defaults={"is_staff": True, "is_superuser": True})
    user.set_password(password)
    user.save()
    return user, password


def request_examples(owner: User) -> None:
    """Have a worker add the examples, so that the server need not wait for them."""
    jobs.enqueue(JOB, None, owner.pk, queue=jobs.MODELS)


def adding_examples() -> Job | None:
    return Job.objects.filter(study=None, kind=JOB, state__in=Job.PENDING).first()


def add_example(folder: Path, owner: User) -> None:
    """Load a study, and rehearse it in full with a report. It finishes what an interrupted demo began."""
    compiled = compile_folder(folder)
    try:
        study = Study.objects.filter(slug=slug_for(compiled)).first() or load(compiled, owner).study
    except Refusal:
        if compiled.design.recruit.follows:  # The researcher has a study of their own under the earlier one's slug.
            return
        raise
    if all(wave.owners.contains(owner) for wave in (study, *earlier_waves(study))) and _is_unfinished(study, compiled):
        copy = study.rehearsals.first() or make_rehearsal(study)
        simulate(copy, copy.version.slots.count() - copy.assignments.completers().count())
        exclusions.refresh(copy)
        reporting.keep_report(copy)


def _is_unfinished(study: Study, compiled: Compiled) -> bool:
    """Tell whether the demo has yet to build its report, which comes last and which only a withdrawal removes."""
    if study.archived_at or study.events.filter(after=DELETED).exists():
        return False
    if copy := study.rehearsals.first():
        withdrawn = copy.assignments.filter(state=Assignment.State.WITHDRAWN)
        return not (
            Report.objects.filter(study=copy).exists()
            or withdrawn.exists()
            or copy.recruitments.exists()
            or copy.archived_at
        )
    return study.version.design_hash == compiled.design_hash
