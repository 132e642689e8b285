from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0021_looks_and_power")]

    operations = [migrations.AddField("study", "archived_at", models.DateTimeField(blank=True, null=True))]
