from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0002_minor_edits_and_decimal_values")]

    operations = [
        migrations.AddField(model_name="report", name="fingerprint", field=models.CharField(blank=True, max_length=64)),
    ]
