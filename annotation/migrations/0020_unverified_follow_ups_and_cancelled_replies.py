from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0019_follow_ups"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="is_unverified",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="recruitment",
            name="by_invitation",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="message",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("answered", "Answered"),
                    ("truncated", "Truncated"),
                    ("refused", "Refused"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                ],
                max_length=12,
            ),
        ),
    ]
