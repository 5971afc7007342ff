from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tracking", "0002_append_only_audit")]

    operations = [
        migrations.AddField("receivedstudy", "issuer_hash", models.CharField(blank=True, max_length=64)),
    ]
