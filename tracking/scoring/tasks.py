from tracking.jobs.queue import job_kind
from tracking.models.jobs import Job
from tracking.models.patients import Patient
from tracking.scoring.rescore import rescore_many


@job_kind("rescore_project", queue="light")
def rescore_project(job: Job) -> None:
    rescore_many(list(Patient.objects.filter(project=job.project_id).values_list("pk", flat=True)))
