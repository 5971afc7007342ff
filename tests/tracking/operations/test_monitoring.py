from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from tracking.models.jobs import Job
from tracking.operations import health


def test_health_and_readiness_need_no_login(client, db):
    assert client.get("/healthz").json() == {"alive": True}
    assert client.get("/readyz").json() == {"database": True, "broker": True, "storage": True}


def test_a_nearly_full_disk_is_not_ready(client, db, monkeypatch):
    monkeypatch.setattr(health, "LEAST_FREE_BYTES", 2**62)
    response = client.get("/readyz")
    assert (response.status_code, response.json()["storage"]) == (503, False)
    assert client.get("/healthz").status_code == 200


def test_metrics_give_queue_depth_and_stage_timings(project, admin, viewer, api_as):
    common = {"project": project, "kind": "study", "queue": "inference"}
    for seconds in (1, 2, 6):
        Job.objects.create(**common, status="done", seconds_by_stage={"segment": seconds})
    Job.objects.bulk_create([Job(**common), Job(**common)])
    Job.objects.update(modified_at=timezone.now() - timedelta(seconds=90))
    assert api_as(viewer).get("/metrics").status_code == 403

    text = api_as(admin).get("/metrics", HTTP_ACCEPT="application/openmetrics-text").content.decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
    assert (values["lit_queue_depth", "inference"], values["lit_queue_depth", "light"]) == (2, 0)
    assert values["lit_jobs", "done", "inference"] == 3
    assert 90 <= values["lit_queue_oldest_seconds", "inference"] < 150
    assert values["lit_stage_seconds", "0.5", "segment"] == 2
