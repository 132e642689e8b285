from django.db import migrations, models

import studytext.platforms


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0013_answers_as_json"),
    ]

    operations = [
        migrations.AlterField(
            model_name="participant",
            name="platform",
            field=models.CharField(choices=studytext.platforms.platform_choices, max_length=12),
        ),
        migrations.AlterField(
            model_name="recruitment",
            name="recruiter",
            field=models.CharField(choices=studytext.platforms.platform_choices, max_length=12),
        ),
    ]
