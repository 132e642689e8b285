"""The demo's account and studies. Running it again changes no study that is already there."""

import secrets
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from annotation.design import compile_folder
from annotation.models import Study
from annotation.services import exclusions, reporting
from annotation.services.loading import load, slug_for
from annotation.services.rehearsal import make_rehearsal
from annotation.services.simulation import simulate


def make_account() -> tuple[User, str]:
    """The password is new each time, because only its hash is kept."""
    password = secrets.token_hex(8)
    user, _ = User.objects.get_or_create(username="demo", defaults={"is_staff": True, "is_superuser": True})
    user.set_password(password)
    user.save()
    return user, password


@transaction.atomic
def add_example(folder: Path, owner: User) -> None:
    """The study, and a full rehearsal of it with its report."""
    compiled = compile_folder(folder)
    if not Study.objects.filter(slug=slug_for(compiled)).exists():
        copy = make_rehearsal(load(compiled, owner).study)
        simulate(copy, copy.version.slots.count())
        exclusions.refresh(copy)
        reporting.keep_report(copy)
