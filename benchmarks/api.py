"""The API's lists and the audit page, on a large site."""

import datetime
from functools import partial

from benchmarks.timing import Row, percentile_95, start_django, timings

PATIENTS, VISITS_EACH, EVENTS = 10_000, 10, 200_000


def run() -> list[Row]:
    start_django()
    from django.test import Client

    from tests.factories import make_project, make_user
    from tracking.models.audit import AuditEvent
    from tracking.models.jobs import Job
    from tracking.models.patients import Patient, Visit

    project = make_project("Benchmark")
    patients = Patient.objects.bulk_create(Patient(project=project, code=f"P{number}") for number in range(PATIENTS))
    dates = [datetime.date(2010 + year, 1, 1) for year in range(VISITS_EACH)]
    Visit.objects.bulk_create(Visit(patient=patient, date=date) for patient in patients for date in dates)
    Job.objects.bulk_create(Job(project=project, patient=patient, status="done") for patient in patients * 3)
    AuditEvent.objects.bulk_create(
        AuditEvent(project_id=project.pk, username="reader", action="view", patient_code=f"P{number % PATIENTS}")
        for number in range(EVENTS)
    )
    client = Client(headers={"Host": "localhost"})
    client.force_login(make_user(project, "admin"))

    def read(address: str) -> None:
        if client.get(address).status_code != 200:
            raise RuntimeError(f"{address} was refused")

    addresses = {
        "a page of patients": "/api/v1/patients/?page=50",
        "a page of visits": "/api/v1/visits/?page=500",
        "visits modified since": "/api/v1/visits/?modified_since=2100-01-01T00:00Z",
        "a page of jobs": "/api/v1/jobs/?page=100",
        "the audit page": f"/projects/{project.pk}/audit/",
        "the audit page, one patient": f"/projects/{project.pk}/audit/?patient=P77",
    }
    size = f"{PATIENTS:,} simulated patients, {PATIENTS * VISITS_EACH:,} visits, {EVENTS:,} events"
    rows = []
    for name, address in addresses.items():
        read(address)
        rows.append(
            Row(f"{name} (95%)", 1000 * percentile_95(timings(partial(read, address), repeat=20)), "ms", note=size)
        )
    return rows
