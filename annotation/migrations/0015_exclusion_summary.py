from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0014_platform_choices")]

    operations = [
        migrations.RenameModel("Screening", "ExclusionSummary"),
        migrations.AlterField(
            "exclusionsummary",
            "study",
            models.OneToOneField("annotation.study", models.CASCADE, related_name="exclusion_summary"),
        ),
    ]
