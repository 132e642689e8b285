from typing import Any

import django.utils.timezone
from django.db import migrations, models


def blank_impossible_times(apps: Any, schema_editor: Any) -> None:
    """Earlier releases stored 0 for a screen during which the clock was set back."""
    trials = apps.get_model("annotation", "Trial").objects
    trials.filter(response_ms=0, answered_at__lt=models.F("shown_at")).update(response_ms=None)


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0007_undoable_payments_and_button_presses"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="outages",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="job",
            name="queued_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AlterField(
            model_name="trial",
            name="response_ms",
            field=models.PositiveBigIntegerField(blank=True, null=True),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(condition=models.Q(("response_ms", None)), fields=["assignment"], name="untimed_trials"),
        ),
        migrations.RunPython(blank_impossible_times, migrations.RunPython.noop),
    ]
