"""What the survival ensemble saw in a segmentation. Predictions are made from it on request, so are never stale."""

from django.db import models

from tracking.models.scans import Segmentation


class ImageEvidence(models.Model):
    segmentation = models.OneToOneField(Segmentation, models.CASCADE, related_name="image_evidence")
    model_sha256 = models.CharField(max_length=64)
    # For each scheme, each slice's support for each class. None until the job has run, and if there was a problem.
    by_scheme = models.JSONField(null=True)
    problem = models.TextField(blank=True)
    modified_at = models.DateTimeField(auto_now=True)
