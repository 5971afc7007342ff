"""Where each visit lies in the patient, and its lesions. All of it is derived, by `track_lesions`."""

from django.db import models

from tracking.models.patients import Visit
from tracking.models.scans import Segmentation


class Alignment(models.Model):
    """A visit's place in the patient's space, which outlives the scan that first defined it."""

    visit = models.OneToOneField(Visit, models.CASCADE, related_name="alignment")
    # The scan that was registered. A correction leaves it, and so this row, as it is.
    scan_sha256 = models.CharField(max_length=64)
    # 4x4, from the scan's RAS points to the patient's space, whose x = 0 is the anatomical midline.
    to_patient = models.JSONField()
    # Only visits of the same frame are registered to one another. A scan that fits no other starts a frame.
    frame = models.PositiveIntegerField()
    # None for the scan that started the frame.
    quality = models.FloatField(null=True)


class Findings(models.Model):
    """A segmentation's lesions before they are matched, kept so that no image is read twice."""

    segmentation = models.OneToOneField(Segmentation, models.CASCADE, related_name="findings")
    lesions = models.JSONField()
    to_coverage = models.JSONField()


class VisitLesions(models.Model):
    """What the criteria ask of a visit's lesions. None means that it cannot be told, and `note` says why."""

    visit = models.OneToOneField(Visit, models.CASCADE, related_name="lesion_summary")
    segmentation = models.ForeignKey(Segmentation, models.CASCADE, related_name="+")
    compared_with = models.ForeignKey(Visit, models.SET_NULL, null=True, related_name="+")
    new_lesion = models.BooleanField(null=True)
    # The largest new lesion, and the largest outside the radiation field; 0 where there is none.
    new_lesion_ml = models.FloatField(null=True)
    new_outside_field_ml = models.FloatField(null=True)
    # Whether a lesion that is new now, or was on an earlier scan, is measurable for the first time.
    new_measurable = models.BooleanField(null=True)
    field_source = models.TextField(blank=True)
    measurable = models.BooleanField(null=True)
    diameter_product_mm2 = models.FloatField(null=True)
    note = models.TextField(blank=True)
    # Of everything that the patient's rows were made from.
    inputs_digest = models.CharField(max_length=64)


class Lesion(models.Model):
    """One lesion at one visit. Places are RAS points of that visit's own scan."""

    summary = models.ForeignKey(VisitLesions, models.CASCADE, related_name="lesions")
    number = models.PositiveIntegerField()
    status = models.CharField(
        max_length=10,
        choices={
            "baseline": "At baseline",
            "new": "New",
            "small": "Too small to count as new",
            "followed": "Seen before",
            "split": "Split",
            "merged": "Merged",
            "returned": "Returned",
            "gone": "Gone",
            "unmatched": "Not comparable",
        },
    )
    # The numbers of the earlier lesions that this one continues.
    parents = models.JSONField(default=list)
    volume_ml = models.FloatField()
    previous_ml = models.FloatField(null=True)
    long_mm = models.FloatField(default=0)
    short_mm = models.FloatField(default=0)
    long_ends = models.JSONField(default=list)
    short_ends = models.JSONField(default=list)
    center = models.JSONField()
    side = models.CharField(max_length=7, choices={"left": "Left", "right": "Right", "midline": "Across the midline"})
    is_new = models.BooleanField(default=False)
    measurable = models.BooleanField(default=False)
    outside_field = models.BooleanField(null=True)

    class Meta:
        ordering = ["number"]

    @property
    def change_percent(self) -> float | None:
        return round(100 * (self.volume_ml / self.previous_ml - 1), 1) if self.previous_ml else None
