"""A patient's imported radiation field."""

from django.db import transaction

from inference.volume import Volume
from tracking.models.contours import RadiationField
from tracking.models.patients import Patient
from tracking.refresh import mark_stale, refresh_patient
from tracking.storage import load_volume


def radiation_field(patient: Patient) -> RadiationField | None:
    """The field imported last, which replaces earlier ones."""
    return patient.radiation_fields.last()


def load_field(field: RadiationField) -> Volume:
    mask = load_volume(field.file)
    return mask.with_array(mask.array > 0)


def load_dose(field: RadiationField) -> Volume | None:
    return load_volume(field.dose) if field.dose else None


def remove_field(field: RadiationField) -> None:
    with transaction.atomic():
        field.delete()
        mark_stale(field.patient)
    for file in (field.file, field.dose):
        file.delete(save=False)
    refresh_patient(field.patient)
