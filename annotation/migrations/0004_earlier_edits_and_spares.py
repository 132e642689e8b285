"""Works out two facts that release 0.1.0 did not record: which edits were minor, and whose screens a spare repeats."""

import json
from itertools import pairwise
from typing import Any

from django.db import migrations

WORDING = ("kind", "label", "help", "options", "hints", "many", "rows", "each", "columns", "caption", "tie")


def find_minor_edits(apps: Any, schema_editor: Any) -> None:
    """Work was carried past a change to what it showed only if the researcher said that the change did not matter."""
    for study in apps.get_model("annotation", "Study").objects.all():
        for before, after in pairwise(study.versions.filter(state="planned").order_by("number")):
            carried = study.assignments.filter(
                version__number__lt=after.number, slot__version__number__gte=after.number
            )
            screens = {(block, key) for own in carried.values_list("screens", flat=True) for block, key, *_ in own}
            if screens and _looks(before, screens) != _looks(after, screens):
                study.versions.filter(pk=after.pk).update(is_minor_edit=True)


def _looks(version: Any, screens: set[tuple[str, str]]) -> dict[tuple[str, str], Any]:
    design, rows = json.loads(version.design), dict(version.items.values_list("key", "columns"))
    blocks = {block["name"]: block for block in design["block"]}
    wording = {question["name"]: [question[name] for name in WORDING] for question in design["question"]}
    rest = [name for name in wording if not any(name in block["ask"] for block in blocks.values())]
    return {
        (name, key): (
            block["text"],
            [wording.get(question) for question in block["ask"] or rest],
            [(block["captions"].get(column), rows.get(key, {}).get(column)) for column in block["show"]],
        )
        for name, key in screens
        if (block := blocks.get(name))
    }


def find_spares_slots(apps: Any, schema_editor: Any) -> None:
    attempts = apps.get_model("annotation", "Assignment").objects
    for spare in attempts.filter(slot=None, recruitment__isnull=False):
        alike = spare.version.slots.filter(cell=spare.cell).order_by("rank")
        if like := next((slot for slot in alike if slot.screens == spare.screens), None):
            attempts.filter(pk=spare.pk).update(spare_for=like)


class Migration(migrations.Migration):
    dependencies = [("annotation", "0003_report_fingerprint")]

    operations = [
        migrations.RunPython(find_minor_edits, migrations.RunPython.noop),
        migrations.RunPython(find_spares_slots, migrations.RunPython.noop),
    ]
