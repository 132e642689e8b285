import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0004_earlier_edits_and_spares")]

    operations = [
        migrations.AddField("modelcall", "limit_setting", models.CharField(blank=True, max_length=40)),
        migrations.AddField("modelcall", "max_tokens", models.PositiveBigIntegerField(default=0)),
        migrations.AddField("modelcall", "probabilities", models.TextField(blank=True)),
        migrations.AddField("run", "outcomes", models.JSONField(default=dict)),
        migrations.AddField("run", "waiting_until", models.DateTimeField(blank=True, null=True)),
        migrations.AlterField(
            "run",
            "version",
            models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="runs",
                to="annotation.version",
            ),
        ),
        migrations.AddIndex("modelcall", models.Index(fields=["model", "max_tokens"], name="limits_by_model")),
    ]
