"""Lets earlier marks by hand be undone, and erases the condition of those who have already withdrawn."""

from typing import Any

from django.db import migrations

NOT_BY_HAND = (
    *("", "the platform shows it", "approved by hand", "approved on the platform", "screened out on the platform"),
    *("rejected on the platform", "paid as a bonus instead", "approved in full instead"),
)


def note_marks(apps: Any, schema_editor: Any) -> None:
    payments, events = (apps.get_model("annotation", name).objects for name in ("Payment", "Event"))
    moves = events.filter(subject="payment").order_by("pk").values_list("subject_id", "before", "after", "reason")
    for pk, before, after, reason in {move[0]: move for move in moves.iterator()}.values():
        if after in ("paid", "cancelled") and reason not in NOT_BY_HAND:
            payments.filter(pk=pk, state=after).update(undo_to="unknown" if before == "unknown" else "owed")


def erase_conditions(apps: Any, schema_editor: Any) -> None:
    withdrawn = apps.get_model("annotation", "Assignment").objects.filter(state="withdrawn")
    withdrawn.update(cell="", arm="", screens=[], slot=None, spare_for=None)


class Migration(migrations.Migration):
    dependencies = [("annotation", "0008_unknown_times_and_job_backoff")]

    operations = [
        migrations.RunPython(note_marks, migrations.RunPython.noop),
        migrations.RunPython(erase_conditions, migrations.RunPython.noop),
    ]
