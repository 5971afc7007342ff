"""Who is correcting what at this moment."""

from django.conf import settings
from django.db import models

from tracking.models.patients import Visit


class EditingMark(models.Model):
    """Renewed while a user has a visit's correction page open, so that a second editor is told before starting."""

    visit = models.ForeignKey(Visit, on_delete=models.CASCADE, related_name="editing_marks")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+")
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["visit", "user"], name="one_editing_mark")]
