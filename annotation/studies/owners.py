"""Who may see and run a study. Owners spend money, change things and see identities. Viewers look and download."""

from collections.abc import Collection
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction

from annotation.core.states import lock_study, log
from annotation.models import Study
from studytext.wording import counted


def is_owner(user: Any, study: Study) -> bool:
    """Whether the user is an owner or a superuser. It makes no query once the study's `owners` are prefetched."""
    return bool(user.is_superuser or user in study.owners.all())


def require_owner(user: Any, study: Study) -> None:
    if not is_owner(user, study):
        raise PermissionDenied("Only an owner of the study can do this, and you are a viewer. Ask one of its owners.")


def names_for_owners(study: Study, other_ids: Collection[int]) -> str:
    """Lists other studies for this one's owners. One that any of them may not see is only counted."""
    known = Study.objects.filter(pk__in=other_ids).order_by("slug")
    for owner in study.owners.all():
        known = known.visible_to(owner)
    slugs = list(known.values_list("slug", flat=True))
    hidden = len(other_ids) - len(slugs)
    return ", ".join([*slugs, counted(hidden, "other study", "other studies")] if hidden else slugs)


@transaction.atomic
def set_members(study: Study, owners: Collection[Any], viewers: Collection[Any], actor: str = "") -> None:
    """Set the owners and viewers of a study and of its rehearsals, which hold the same items."""
    study = lock_study(study.pk)
    for copy in (study, *study.rehearsals.all()):
        for role, users in (("owners", owners), ("viewers", viewers)):
            if (before := set(getattr(copy, role).all())) != set(users):
                getattr(copy, role).set(users)
                log(copy, "", f"{role} changed", actor=actor, reason=f"from {_names(before)} to {_names(users)}")


def _names(users: Collection[Any]) -> str:
    return ", ".join(sorted(user.get_username() for user in users)) or "nobody"
