"""Every route, by every method, as everybody. A new route is found by itself, and is held to the default rule:
any member may read, and changing needs a role that can edit. A route that differs must be named here."""

import shutil
from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, reverse

from tests.factories import make_patient, make_scanned_visit, make_user
from tracking.accounts.tokens import create_token
from tracking.jobs.queue import enqueue
from tracking.models.audit import AuditEvent
from tracking.models.jobs import Job
from tracking.refresh import refresh_patient

CODE = "SECRET-7"
MEMBERS = {"viewer", "researcher", "physician", "admin"}
EDITORS = {"researcher", "physician", "admin"}

PUBLIC = {"login", "health", "ready"}
# These belong to the user and not to a project.
PERSONAL = {"logout", "account", "password", "token-revoke"}
# A name stands for all of the route's methods, and (name, method) for one.
WHO_MAY = {
    **dict.fromkeys([("sign", "POST"), ("api-sign-off", "POST")], frozenset({"physician"})),
    **dict.fromkeys(
        [
            *["project", "project-settings", "member", "audit", "patient-delete", "metrics"],
            *["api-members", "api-member", "api-audit", ("api-project", "PATCH"), ("api-patient", "DELETE")],
        ],
        frozenset({"admin"}),
    ),
    **dict.fromkeys(["api-series-dicom", "visit-date", "correct"], EDITORS),
}
BOOKKEEPING = ("SELECT", "SAVEPOINT", "RELEASE", "ROLLBACK", 'INSERT INTO "tracking_auditevent"')


def routes(patterns=None):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        yield from routes(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]


@pytest.fixture
def arguments(project):
    """A value for every argument that a route may have."""
    patient = make_patient(project, CODE)
    make_scanned_visit(patient, "2025-01-10")
    visit = make_scanned_visit(patient, "2025-04-10", radius_mm=11)
    refresh_patient(patient)
    job = enqueue("study", visit=visit)
    Job.objects.update(status="failed", error="A reason.")
    return {
        "project_id": project.pk,
        "patient_id": patient.pk,
        "visit_id": visit.pk,
        "segmentation_id": visit.segmentation_id,
        "series_id": visit.series.first().pk,
        "job_id": job.pk,
        "member_id": make_user(project, "viewer").memberships.get().pk,
        "token_id": 1000,
    }


@contextmanager
def undone(folder):
    kept = shutil.copytree(folder, f"{folder}-kept", dirs_exist_ok=True)
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    shutil.copytree(kept, folder, dirs_exist_ok=True)


class Answer:
    def __init__(self, route, method, response, queries, audited):
        self.name, self.method, self.status, self.audited = route.name, method, response.status_code, audited
        self.scoped = bool(route.pattern.converters) and route.name not in PERSONAL
        self.location = response.get("Location", "")
        self.leaks = CODE.encode() in response.getvalue()
        self.wrote = any(
            not sql.startswith(BOOKKEEPING) and "django_session" not in sql and "tracking_token" not in sql
            for sql in (query["sql"] for query in queries)
        )

    def __repr__(self):
        return f"{self.method} {self.name}: {self.status}"


@pytest.fixture
def walk(arguments, project, settings):
    # Routes without arguments take their project or patient from the query or the body.
    fields = {"project": project.name, "patient": arguments["patient_id"]}

    def answers(user):
        token = {"Authorization": f"Token {create_token(user)}"} if user else {}
        for route in routes():
            url = reverse(route.name, kwargs={name: arguments[name] for name in route.pattern.converters})
            is_api = url.startswith("/api/v1/")
            for method in ["GET", "POST", *(["PUT", "PATCH", "DELETE"] if is_api else [])]:
                if is_api and not hasattr(route.callback.cls, method.lower()):
                    continue
                client = Client(raise_request_exception=False, headers=token if is_api else {})
                with undone(settings.MEDIA_ROOT):
                    if user and not is_api:
                        client.force_login(user)
                    with CaptureQueriesContext(connection) as queries:
                        send = getattr(client, method.lower())
                        response = (
                            send(url, fields, query_params=fields)
                            if method == "POST"
                            else send(url, query_params=fields)
                        )
                    answer = Answer(route, method, response, queries, AuditEvent.objects.exists())
                if answer.status != 405:
                    yield answer

    return lambda user: list(answers(user))


def test_without_a_login_only_the_public_routes_answer(walk):
    answers = walk(None)
    refused = [one for one in answers if one.status == 401 or one.location.startswith("/login/")]
    assert {one.name for one in answers if one not in refused} == PUBLIC
    assert [one for one in answers if one.leaks or (one.wrote and one.name != "login")] == []


def test_another_projects_admin_finds_nothing_and_changes_nothing(walk, outsider):
    answers = [one for one in walk(outsider) if one.name not in PUBLIC | PERSONAL]
    assert [one for one in answers if one.scoped and one.status != 404] == []
    assert [one for one in answers if one.leaks or one.wrote or one.status >= 500] == []


@pytest.mark.parametrize("role", sorted(MEMBERS))
def test_a_member_can_do_what_their_role_allows_and_no_more(walk, project, role):
    answers = [one for one in walk(make_user(project, role)) if one.name not in PUBLIC | PERSONAL]
    shown = {one.name: one.status for one in answers if one.method == "GET"}
    wrong = []
    for one in answers:
        # A page that only shows things answers a POST as it does a GET.
        reads = one.method == "GET" or (one.status == shown.get(one.name) != 400 and not one.wrote)
        may = role in WHO_MAY.get((one.name, one.method), WHO_MAY.get(one.name, MEMBERS if reads else EDITORS))
        refused = one.status == 403 or (not may and not one.scoped and one.status >= 400)
        if may == refused or one.status >= 500 or (refused and one.wrote):
            wrong.append(one)
    assert wrong == []
    assert [one for one in answers if one.leaks and one.status < 400 and not one.audited] == []
