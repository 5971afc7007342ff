"""Whose study it is."""

from django.db import transaction

from inference.errors import LitError
from inference.formats.dicom_header import Identity
from tracking.intake.keys import keyed_hash
from tracking.models.accounts import Project
from tracking.models.intake import ReceivedStudy
from tracking.models.patients import Patient
from tracking.patients import create_patient

# What anonymisers leave, and many patients share.
PLACEHOLDERS = {"", "0", "anon", "anonymous", "anonymized", "anonymised", "unknown", "none", "removed", "patient"}
CHOOSE = "choose the patient"


def identity_hash(project: Project, identity: Identity) -> str:
    """Empty where the files do not tell one patient from another."""
    record, name = (text.casefold().strip("^ ") for text in (identity.record_number, identity.name))
    if record not in PLACEHOLDERS and record.strip("0"):
        return keyed_hash(project, "record", record)
    if name not in PLACEHOLDERS and identity.birth_date:
        return keyed_hash(project, "name", name, identity.birth_date)
    return ""


def birth_hash(project: Project, identity: Identity) -> str:
    known = identity_hash(project, identity)
    return keyed_hash(project, "birth", known, identity.birth_date) if known and identity.birth_date else ""


def patient_for(project: Project, identity: Identity) -> Patient:
    """The record that this person's earlier studies went to, or a new one."""
    known = identity_hash(project, identity)
    if not known:
        raise LitError(f"The DICOM files do not say whose study this is: {CHOOSE}.")
    with transaction.atomic():
        # Two studies of a new patient, read at once, must make one record.
        Project.objects.select_for_update().get(pk=project.pk)
        patients = project.patients.filter(received_studies__identity_hash=known).distinct()
        if len(patients) > 1:
            raise LitError(f"Studies with this patient ID are filed under {len(patients)} patients: {CHOOSE}.")
        patient = (
            next(iter(patients), None)
            or project.patients.filter(identity_hash=known).first()
            or project.patients.filter(code=identity.record_number).first()
        )
        if patient is None:
            code = project.keep_identity and identity.record_number
            return create_patient(project, code or f"P-{known[:10].upper()}", identity_hash=known)
    if _born_otherwise(patient, identity):
        raise LitError(f"The study has the patient ID of {patient.code} but another date of birth: {CHOOSE}.")
    return patient


def doubt_about(patient: Patient, identity: Identity) -> str:
    """The user's word on the patient wins, as a study from another hospital needs. The reader is told of a conflict."""
    known = identity_hash(patient.project, identity)
    if not known:
        return ""
    own = set(patient.received_studies.values_list("identity_hash", flat=True)) | {patient.identity_hash}
    if _born_otherwise(patient, identity):
        return "The DICOM date of birth differs from that of this patient's other studies: check whose study it is."
    if known in own:
        return ""
    if other := ReceivedStudy.objects.filter(identity_hash=known).first():
        return f"The DICOM patient ID is that of {other.patient.code}: check whose study it is."
    if own - {""}:
        return "The DICOM patient ID differs from that of this patient's other studies: check whose study it is."
    return ""


def _born_otherwise(patient: Patient, identity: Identity) -> bool:
    birth = birth_hash(patient.project, identity)
    studies = patient.received_studies.filter(identity_hash=identity_hash(patient.project, identity))
    births = set(studies.exclude(birth_hash="").values_list("birth_hash", flat=True))
    return bool(birth and births and birth not in births)
