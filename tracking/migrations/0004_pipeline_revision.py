from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tracking", "0003_issuer_of_patient_id")]

    operations = [
        migrations.AddField("segmentation", "pipeline_revision", models.PositiveSmallIntegerField(default=1)),
    ]
