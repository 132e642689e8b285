"""Who may see and run a study."""

from collections.abc import Collection
from typing import Any

from django.db import transaction

from annotation.models import Event, Study
from annotation.services.states import lock_study


@transaction.atomic
def set_owners(study: Study, users: Collection[Any], actor: str = "") -> None:
    """Its rehearsals hold the same items, so they get the same owners."""
    study = lock_study(study.pk)
    for copy in (study, *study.rehearsals.all()):
        copy.owners.set(users)
    names = ", ".join(sorted(user.get_username() for user in users)) or "nobody"
    Event.objects.create(study=study, subject="study", subject_id=study.pk, after="owners", actor=actor, reason=names)
