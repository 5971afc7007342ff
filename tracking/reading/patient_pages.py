"""The patient page, and the fragment that keeps it live."""

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from inference.labels import STRUCTURE_NAMES
from tracking.access import Permission, get_patient, get_visit, permissions_in
from tracking.forms import bound, form_status
from tracking.models.clinical import profile_of
from tracking.models.intake import Upload
from tracking.models.patients import Patient, Visit
from tracking.patients import move_visit, segment_again
from tracking.reading.activity import activity
from tracking.reading.signing_pages import sign_off_context
from tracking.reading.timeline import VisitRow, chart_data, lesion_curves, timeline_version, visit_rows


def _activity_context(patient: Patient, permissions: set[Permission]) -> dict[str, object]:
    return {
        "patient": patient,
        "jobs": activity(patient.jobs.all()),
        "editable": {patient.project_id} if Permission.EDIT in permissions else set(),
    }


def _selected_place(rows: list[VisitRow], asked: str | None) -> int:
    """Unless one is asked for, the latest visit that has been assessed."""
    if not asked:
        return max((place for place, row in enumerate(rows) if row.assessment), default=len(rows) - 1)
    for place, row in enumerate(rows):
        if str(row.visit.pk) == asked:
            return place
    raise Http404("Not found.")


def _visit_context(rows: list[VisitRow], place: int, permissions: set[Permission]) -> dict[str, object]:
    visit = Visit.objects.select_related("patient", "assessment", "segmentation__author", "lesion_summary").get(
        pk=rows[place].visit.pk
    )
    checks = visit.segmentation.checks if visit.segmentation else []
    return {
        **sign_off_context(visit, can_sign=Permission.SIGN in permissions),
        "selected": rows[place],
        "earlier": rows[place - 1].visit if place else None,
        "later": rows[place + 1].visit if place + 1 < len(rows) else None,
        "volumes": [(name, STRUCTURE_NAMES[name], volume_ml) for name, volume_ml in visit.volumes_ml.items()],
        "checks": checks,
        "upload_id": Upload.objects.filter(study__visit=visit.pk).values_list("pk", flat=True).last(),
        "passed": sum(check["verdict"] == "scored" for check in checks),
    }


@require_safe
def patient_page(request: HttpRequest, patient_id: int) -> HttpResponse:
    patient = get_patient(request, patient_id)
    permissions = permissions_in(request.user, patient)
    # Taken first, so that a change while the page is being read makes it draw again.
    version = timeline_version(patient)
    rows, profile = visit_rows(patient), profile_of(patient)
    age = profile.age_on(rows[-1].visit.date if rows else profile.death_date or timezone.localdate())
    context = {
        **_activity_context(patient, permissions),
        "can": permissions,
        "version": version,
        "rows": rows,
        "profile": profile,
        "age": None if age is None else int(age),
        "summary": getattr(patient, "summary", None),
        "chart": chart_data(patient, rows),
        "lesion_curves": lesion_curves(patient),
    }
    if rows:
        context |= _visit_context(rows, _selected_place(rows, request.GET.get("visit")), permissions)
    return render(
        request, "reading/patient_body.html" if "HX-Request" in request.headers else "reading/patient.html", context
    )


@require_safe
def patient_activity(request: HttpRequest, patient_id: int) -> HttpResponse:
    patient = get_patient(request, patient_id, audit=False)
    context = _activity_context(patient, permissions_in(request.user, patient))
    return render(request, "reading/patient_activity.html", context | {"version": timeline_version(patient)})


class VisitDateForm(forms.Form):
    date = forms.DateField(input_formats=["%Y-%m-%d"], widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"))


@require_http_methods(["GET", "HEAD", "POST"])
def visit_date(request: HttpRequest, visit_id: int) -> HttpResponse:
    visit = get_visit(request, visit_id, Permission.EDIT)
    back_url = reverse("patient", args=[visit.patient_id], query={"visit": visit.pk})
    form = VisitDateForm(bound(request), initial={"date": visit.date})
    if form.is_valid():
        move_visit(visit, form.cleaned_data["date"])
        return redirect(back_url)
    context = {
        "title": "Change the date of a visit",
        "intro": "The patient’s history is scored again, and signatures whose scores depend on the date are flagged.",
        "form": form,
        "back_url": back_url,
        "back_label": visit.patient.code,
    }
    return render(request, "form_page.html", context, status=form_status(form))


@require_POST
def segment_visit_again(request: HttpRequest, visit_id: int) -> HttpResponse:
    visit = get_visit(request, visit_id, Permission.EDIT)
    segment_again(visit, user=request.user)
    return redirect(reverse("patient", args=[visit.patient_id], query={"visit": visit.pk}))
