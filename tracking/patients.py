"""Making, moving and deleting patients and visits."""

import datetime
from typing import Any

from django.core.files.storage import default_storage
from django.db import IntegrityError, models, transaction
from django.db.models.deletion import Collector

from inference.errors import LitError
from tracking.intake import spool
from tracking.jobs.queue import enqueue
from tracking.models.accounts import Project
from tracking.models.intake import Upload
from tracking.models.jobs import Job, Priority
from tracking.models.patients import Patient, Visit
from tracking.refresh import mark_stale, refresh_patient
from tracking.storage import delete_folder

MAX_CODE_LENGTH = 64


def checked_code(code: str) -> str:
    code = code.strip()
    if not code or len(code) > MAX_CODE_LENGTH or not code.isprintable():
        raise LitError(f"A patient's code must be 1 to {MAX_CODE_LENGTH} printable characters.")
    return code


def save_patient(patient: Patient, **options: Any) -> Patient:
    patient.code = checked_code(patient.code)
    try:
        with transaction.atomic():
            patient.save(**options)
    except IntegrityError:
        raise LitError("The project already has a patient with this code.") from None
    return patient


def create_patient(project: Project, code: str, **fields: Any) -> Patient:
    return save_patient(Patient(project=project, code=code, **fields))


def rename_patient(patient: Patient, code: str) -> None:
    patient.code = code
    save_patient(patient, update_fields=["code", "modified_at"])


def move_visit(visit: Visit, date: datetime.date) -> None:
    with transaction.atomic():
        visit.date = date
        visit.save(update_fields=["date", "modified_at"])
        mark_stale(visit.patient)
    refresh_patient(visit.patient)


def segment_again(visit: Visit, *, user: Any, priority: int = Priority.NORMAL) -> Job:
    if not visit.series.exists():
        raise LitError("This visit has no images to segment.")
    return enqueue("study", visit=visit, user=user, payload={"resegment": True}, priority=priority)


def delete_visit(visit: Visit) -> None:
    mark_stale(visit.patient)
    delete_with_files(visit)
    refresh_patient(visit.patient)


def delete_patient(patient: Patient) -> None:
    unread = list(Upload.objects.filter(job__patient=patient).values_list("folder", flat=True))
    delete_with_files(patient)
    for folder in unread:
        spool.remove(folder)


def delete_with_files(row: Patient | Visit) -> None:
    """The rows go first: a crash in between leaves files that `lit verify` finds, never a record without its scans."""
    folder = row.folder
    with transaction.atomic():
        collector = Collector(using="default", origin=row)
        collector.collect([row])
        names = file_names(collector)
        collector.delete()
    for name in names:
        default_storage.delete(name)
    delete_folder(folder)


def file_names(collector: Collector) -> set[str]:
    doomed = [model._base_manager.filter(pk__in=[row.pk for row in rows]) for model, rows in collector.data.items()]
    return {
        name
        for rows in (*doomed, *collector.fast_deletes)
        for field in rows.model._meta.concrete_fields
        if isinstance(field, models.FileField)
        for name in rows.values_list(field.name, flat=True)
        if name
    }
