from django.urls import URLPattern, path

from tracking.lesions import api

urlpatterns: list[URLPattern] = []
api_urlpatterns = [
    path("patients/<int:patient_id>/lesions/", api.PatientLesions.as_view(), name="api-lesions"),
    path("visits/<int:visit_id>/change-map/", api.ChangeMap.as_view(), name="api-change-map"),
]
