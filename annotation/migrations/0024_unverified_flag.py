from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0023_repair_controls"),
    ]

    operations = [
        migrations.AlterField(
            model_name="flag",
            name="signal",
            field=models.CharField(
                choices=[
                    ("pasted", "Pasted text"),
                    ("left_tab", "Left the tab"),
                    ("fast", "Very fast"),
                    ("straight_line", "Same answer throughout"),
                    ("duplicate", "Text like another person's"),
                    ("unverified", "Came back with only a guessable id"),
                ],
                max_length=14,
            ),
        ),
    ]
