"""Every route that the server has, and an address for each that points at the lab's study."""

from django.apps import apps
from django.contrib.auth.models import Group
from django.urls import get_resolver, reverse

from annotation.admin import site
from tests.access.rules import ARGUMENTS, UNNAMED

NO_ROW = 987_654_321


def routes(patterns=None, prefix="", namespace=""):
    """The names of each route's arguments, by its name."""
    found = {}
    for route in get_resolver().url_patterns if patterns is None else patterns:
        pattern = f"{prefix}{route.pattern}"
        if hasattr(route, "url_patterns"):
            found |= routes(route.url_patterns, pattern, f"{route.namespace}:" if route.namespace else namespace)
        else:
            name = f"{namespace}{route.name}" if route.name else pattern
            assert name not in found, f"Two routes are named {name}, so one rule would pass for both."
            found[name] = list(route.pattern.regex.groupindex)
    return found


def address(name, arguments, lab, *, missing=False):
    """With `missing`, it points at a row that does not exist."""
    if name in UNNAMED:
        return UNNAMED[name]
    known = ARGUMENTS | {"slug": "no-such-study" if missing else lab.study.slug}
    for key in {"pk", "id", "object_id"} & set(arguments):
        known[key] = NO_ROW if missing else _row(name, lab).pk
    assert set(arguments) <= set(known), f"Give the arguments of {name} values, in ARGUMENTS in tests/access/rules.py."
    return reverse(name, kwargs={key: known[key] for key in arguments})


def _row(name, lab):
    if name == "admin:revoke-token":
        return lab.owner.api_tokens.earliest("pk")
    app, model = name.removeprefix("admin:").split("_")[:2]
    if app == "auth":
        return lab.owner if model == "user" else Group.objects.get_or_create(name="lab")[0]
    rows = (model := apps.get_model(app, model)).objects.order_by("pk")
    path = getattr(site._registry[model], "study_path", None)
    row = (rows.filter(**{path: lab.study.pk}) if path else rows).first()
    assert row, f"{name} needs a {model.__name__} of the study. Make one in `furnish`, in tests/access/lab.py."
    return row
