"""The jobs that a reader should know of: those under way, and those that failed."""

from typing import Any

from django.db.models import Count, QuerySet

from tracking.models.jobs import STAGES, Job, Status

MOST_SHOWN = 3
JOB_FIELDS = (
    "id",
    "kind",
    "stage",
    "error",
    "created_at",
    "project_id",
    "patient_id",
    "patient__code",
    "visit__date",
    "upload",
    "upload__date",
)


def _first(jobs: QuerySet[Job], status: str, counts: dict[str, int], order: str) -> list[dict[str, Any]]:
    if not counts.get(status):
        return []
    return [dict(job) for job in jobs.filter(status=status).order_by(order).values(*JOB_FIELDS)[:MOST_SHOWN]]


def activity(jobs: QuerySet[Job]) -> dict[str, Any]:
    shown = jobs.filter(status__in=(Status.QUEUED, Status.RUNNING, Status.FAILED))
    counts = dict(shown.values_list("status").annotate(Count("pk")))
    running = _first(jobs, Status.RUNNING, counts, "pk")
    for job in running:
        job["stage_name"] = STAGES.get(job["stage"], job["stage"].capitalize() or "Starting")
        job["stages_done"] = list(STAGES).index(job["stage"]) if job["stage"] in STAGES else 0
    failed = _first(jobs, Status.FAILED, counts, "-pk")
    return {
        "running": running,
        "stage_count": len(STAGES),
        "queued": counts.get(Status.QUEUED, 0),
        "failed": failed,
        "more_failed": counts.get(Status.FAILED, 0) - len(failed),
        "busy": bool(running or counts.get(Status.QUEUED)),
    }
