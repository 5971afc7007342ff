"""Every change to a clinical fact goes through here, and scores the history again."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from inference.errors import LitError
from tracking.jobs.queue import enqueue
from tracking.models.clinical import ClinicalProfile, Fact
from tracking.models.jobs import Priority
from tracking.models.patients import Patient
from tracking.refresh import mark_stale, refresh_patient
from tracking.scoring.rescore import PATIENTS_A_BATCH, rescore_many


@contextmanager
def changing(patient: Patient) -> Iterator[None]:
    with transaction.atomic():
        # This also locks the patient, so that two editors take turns.
        mark_stale(patient)
        yield
    refresh_patient(patient)


def save_profile(profile: ClinicalProfile) -> None:
    with changing(profile.patient):
        later = profile.death_date and profile.patient.visits.filter(date__gt=profile.death_date).last()
        if later:
            raise LitError(f"The date of death is before the scan of {later.date}.")
        if profile.pk is None:
            profile.pk = ClinicalProfile.objects.filter(patient=profile.patient).values_list("pk", flat=True).first()
        profile.save()


def save_fact(patient: Patient, fact: Fact) -> None:
    with changing(patient):
        fact.save()


def delete_fact(patient: Patient, fact: Fact) -> None:
    with changing(patient):
        fact.delete()


def follow_lesions_again(patients: QuerySet[Patient]) -> QuerySet[Patient]:
    """Queues a refresh for those who have images, and gives them."""
    scanned = patients.filter(visits__segmentation__isnull=False).distinct()
    for patient in scanned.select_related("project"):
        enqueue("refresh", patient=patient, priority=Priority.BULK)
    return scanned


def refresh_many(patient_ids: Collection[int]) -> None:
    """For patients already marked stale. Scores follow at once; lesions, which need images, are left to a worker."""
    started, remaining = timezone.now(), iter(patient_ids)
    while batch := list(islice(remaining, PATIENTS_A_BATCH)):
        rescore_many(batch)
        with transaction.atomic():
            scanned = follow_lesions_again(Patient.objects.filter(pk__in=batch))
            done = Patient.objects.filter(pk__in=batch, stale_since__lte=started).exclude(pk__in=scanned)
            done.update(stale_since=None)
