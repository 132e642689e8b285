"""Gives each answer as JSON too: an array where several options could be ticked, and otherwise a string."""

import json
from collections.abc import Iterator
from typing import Any

from django.db import migrations, models
from django.db.models.functions import Cast


def ticked_in(design: dict[str, Any]) -> Iterator[str]:
    """The names that lists of options are stored under."""
    columns = {question["name"]: question.get("columns", ()) for question in design.get("question", ())}
    for question in design.get("question", ()):
        name = question["name"]
        if question["kind"] == "feedback":
            yield from (f"{name}.location", f"{name}.issue")
        elif question.get("many"):
            yield from [f"{name}.{column}" for column in columns.get(question.get("each"), ())] or [name]


def fill_data(apps: Any, schema_editor: Any) -> None:
    answered = apps.get_model("annotation", "Response").objects.exclude(answer="")
    as_string = "to_jsonb" if schema_editor.connection.vendor == "postgresql" else "json_quote"
    answered.update(data=models.Func("answer", function=as_string, output_field=models.JSONField()))
    for pk, design in list(apps.get_model("annotation", "Version").objects.values_list("pk", "design")):
        if names := list(ticked_in(json.loads(design))):
            lists = answered.filter(trial__assignment__version=pk, question__in=names, answer__startswith='["')
            lists.update(data=Cast("answer", models.JSONField()))


class Migration(migrations.Migration):
    dependencies = [("annotation", "0012_drafts_and_screen_outs")]

    operations = [
        migrations.AddField(model_name="response", name="data", field=models.JSONField(blank=True, null=True)),
        migrations.RunPython(fill_data, migrations.RunPython.noop),
    ]
