"""The survival ensemble's jobs. They run after the study is scored, and behind every study that is waiting."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from inference.errors import LitError
from tracking.jobs.queue import enqueue, job_kind
from tracking.models.jobs import UNFINISHED, Job, Priority
from tracking.models.patients import Patient, Visit
from tracking.models.scans import Segmentation, Series
from tracking.models.survival import ImageEvidence
from tracking.storage import load_scans, load_volume

KINDS = ("prognosis weights", "prognosis")
LAST_IN_LINE = Priority.BULK - 10
TRY_AGAIN_AFTER = timedelta(hours=1)


def request_ensemble(patient: Patient) -> None:
    """Queue the image model for the patient's pre-operative scan, unless it has run or cannot."""
    from tracking.survival.records import Records
    from tracking.survival.subjects import subject_of

    if not Series.objects.filter(visit__patient=patient, sequence="t2").exists():
        return
    visit = subject_of(Records([patient.pk]), patient.pk).visit
    if visit and not missing_input(visit.id, visit.segmentation_id):
        _request(Visit.objects.get(pk=visit.id), visit.segmentation_id)


def missing_input(visit_id: int, segmentation_id: int | None) -> str | None:
    from inference.survival.ensemble.slices import missing_sequences

    if segmentation_id is None:
        return "The image model needs scans, and this visit has only volumes."
    return missing_sequences(list(Series.objects.filter(visit_id=visit_id).values_list("sequence", flat=True)))


def is_waiting(visit_id: int, segmentation_id: int) -> bool:
    jobs = Job.objects.filter(visit_id=visit_id, kind__in=KINDS, status__in=UNFINISHED)
    return jobs.filter(payload__segmentation=segmentation_id).exists()


def _request(visit: Visit, segmentation_id: int) -> None:
    from inference.survival.ensemble.weights import cached_weights
    from tracking.survival.active import ensemble_model

    try:
        model = ensemble_model().sha256
    except LitError:
        # A wrong setting must not fail the study. The prognosis panel shows the error.
        return
    row = ImageEvidence.objects.filter(segmentation_id=segmentation_id, model_sha256=model).first()
    if row and (row.by_scheme or timezone.now() - row.modified_at < TRY_AGAIN_AFTER):
        return
    if is_waiting(visit.pk, segmentation_id):
        return
    kind = "prognosis" if cached_weights() else "prognosis weights"
    with transaction.atomic():
        empty = {"model_sha256": model, "by_scheme": None, "problem": ""}
        ImageEvidence.objects.update_or_create(segmentation_id=segmentation_id, defaults=empty)
        enqueue(kind, visit=visit, payload={"segmentation": segmentation_id}, priority=LAST_IN_LINE)


@job_kind("prognosis weights", queue="light")
def fetch_weights(job: Job) -> dict[str, str] | None:
    """A slow or absent internet connection must not hold up the worker that segments."""
    from inference.survival.ensemble.weights import backbone_weights

    # Giving up takes the client half a minute or more, which an import of many patients must not pay for each.
    recent = Job.objects.filter(kind=job.kind, finished_at__gte=timezone.now() - TRY_AGAIN_AFTER)
    if failed := recent.filter(result__has_key="problem").first():
        _record(job, problem=failed.result["problem"])
        return None
    try:
        backbone_weights()
    except LitError as error:
        _record(job, problem=str(error))
        return {"problem": str(error)}
    enqueue("prognosis", visit=job.visit, payload=job.payload, priority=LAST_IN_LINE)
    return None


@job_kind("prognosis", queue="inference")
def run_ensemble(job: Job) -> None:
    """A scan that the model cannot read is no failure of the study, so the reason goes to the prognosis panel."""
    from inference.survival.ensemble.backbone import slice_features
    from inference.survival.ensemble.slices import core_slices
    from tracking.survival.active import ensemble_model

    segmentation = Segmentation.objects.select_related("visit").get(pk=job.payload["segmentation"])
    if segmentation.visit.segmentation_id != segmentation.pk:
        return
    try:
        if not segmentation.brain:
            raise LitError("The image model needs a brain mask, and this segmentation has none.")
        slices = core_slices(
            load_scans(segmentation.visit),
            labels=load_volume(segmentation.labels),
            brain=load_volume(segmentation.brain),
            reference_to_sequence=segmentation.reference_to_sequence,
        )
        model = ensemble_model()
        _record(job, by_scheme=model.evidence(slice_features(slices)), model_sha256=model.sha256, problem="")
    except LitError as error:
        _record(job, problem=str(error))


def _record(job: Job, **fields: object) -> None:
    ImageEvidence.objects.filter(segmentation_id=job.payload["segmentation"]).update(
        modified_at=timezone.now(), **fields
    )
