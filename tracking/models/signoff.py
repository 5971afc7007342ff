"""Physicians' signatures on scores, and each patient's place in the worklist."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from tracking.models.patients import Patient, Visit
from tracking.models.scores import Assessment


class SignOffQuerySet(models.QuerySet["SignOff"]):
    def standing(self) -> "SignOffQuerySet":
        return self.filter(superseded=False)

    def outdated(self) -> "SignOffQuerySet":
        """`SignOff.is_outdated`, for many rows at once."""
        return self.filter(
            models.Q(visit__assessment=None) | ~models.Q(visit__assessment__inputs_digest=models.F("inputs_digest"))
        )


class SignOff(models.Model):
    """What a physician signed and what LIT said at that moment. Signing again adds a row; scores never change."""

    visit = models.ForeignKey(Visit, on_delete=models.CASCADE, related_name="sign_offs")
    signed_by = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.PROTECT, related_name="+")
    signed_at = models.DateTimeField(default=timezone.now)
    btrads = models.CharField(max_length=2, blank=True)
    rano = models.CharField(max_length=32, blank=True)
    rano_category = models.CharField(max_length=8, blank=True)
    reason = models.TextField(blank=True)

    automatic_btrads = models.CharField(max_length=2, blank=True)
    automatic_btrads_reason = models.TextField(blank=True)
    automatic_rano = models.CharField(max_length=32, blank=True)
    automatic_rano_category = models.CharField(max_length=8, blank=True)
    automatic_rano_reason = models.TextField(blank=True)
    enhancing_ml = models.FloatField(null=True)
    flair_ml = models.FloatField(null=True)
    inputs_digest = models.CharField(max_length=64)

    superseded = models.BooleanField(default=False)

    objects = SignOffQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["visit"], condition=models.Q(superseded=False), name="one_standing_sign_off"
            )
        ]

    @property
    def overruled(self) -> bool:
        return (self.btrads, self.rano) != (self.automatic_btrads, self.automatic_rano)

    def is_outdated(self, assessment: Assessment | None) -> bool:
        """Whether the visit's measurements, facts or rules have changed since it was signed."""
        return assessment is None or assessment.inputs_digest != self.inputs_digest


class ReadingState(models.TextChoices):
    UNREAD = "unread"
    CHANGED = "changed", "Changed since signing"
    SIGNED = "signed"


class WorklistEntry(models.Model):
    """Derived from scores and signatures whenever either changes, so that the worklist sorts without reading visits."""

    patient = models.OneToOneField(Patient, on_delete=models.CASCADE, primary_key=True, related_name="worklist_entry")
    latest = models.ForeignKey(Assessment, on_delete=models.CASCADE, related_name="+")
    # The latest visit, or an earlier one whose signature is out of date.
    visit_to_read = models.ForeignKey(Visit, on_delete=models.CASCADE, related_name="+")
    date = models.DateField()
    reading = models.CharField(max_length=8, choices=ReadingState)
    # The signed scores while their signature holds, otherwise the automatic ones.
    btrads = models.CharField(max_length=2, blank=True)
    rano = models.CharField(max_length=32, blank=True)
    overruled = models.BooleanField()
    worsening = models.BooleanField()
    priority = models.PositiveSmallIntegerField()
