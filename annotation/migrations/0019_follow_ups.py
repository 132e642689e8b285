import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0018_steps_chats_and_waves"),
    ]

    operations = [
        migrations.AddField(
            model_name="recruitment",
            name="group_id",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="study",
            name="after_days",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="study",
            name="follows",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="follow_ups",
                to="annotation.study",
            ),
        ),
        migrations.AddIndex(
            model_name="slot",
            index=models.Index(fields=["version", "arm", "is_open", "rank"], name="slots_by_arm"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("earlier__isnull", False)),
                fields=("earlier", "study"),
                name="one_return_per_person",
            ),
        ),
    ]
