from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0022_archived_studies"),
    ]

    operations = [
        migrations.AlterField(
            model_name="generation",
            name="step",
            field=models.CharField(
                choices=[
                    ("rationale", "Rationale"),
                    ("answer", "Answer"),
                    ("revised_rationale", "Revised Rationale"),
                    ("revised_answer", "Revised Answer"),
                    ("control_rationale", "Control Rationale"),
                    ("control_answer", "Control Answer"),
                ],
                max_length=20,
            ),
        ),
    ]
