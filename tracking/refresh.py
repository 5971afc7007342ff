"""Keeping what is derived from a patient's visits, lesions and scores, in step with them."""

from collections.abc import Callable

from django.utils import timezone

from tracking.models.patients import Patient


def mark_stale(patient: Patient) -> None:
    """Call inside the transaction that changes the visits: if a crash follows, the sweep finishes the refresh."""
    now = timezone.now()
    Patient.objects.filter(pk=patient.pk).update(stale_since=now, modified_at=now)


def refresh_patient(patient: Patient, *, on_stage: Callable[[str], None] = lambda stage: None) -> None:
    from tracking.lesions.update import track_lesions
    from tracking.scoring.rescore import rescore
    from tracking.survival.tasks import request_ensemble

    row = Patient.objects.filter(pk=patient.pk)
    mark = row.values_list("stale_since", flat=True).first()
    on_stage("lesions")
    track_lesions(patient)
    on_stage("score")
    rescore(patient)
    request_ensemble(patient)
    # A newer mark is from a change that this refresh may not have seen.
    row.filter(stale_since=mark).update(stale_since=None, modified_at=timezone.now())
