from django.urls import path

from tracking.contours import api, views

urlpatterns = [
    path("visits/<int:visit_id>/contours/", views.import_page, name="visit-contours"),
    path("visits/<int:visit_id>/contours/regions/", views.regions, name="contour-regions"),
    path("patients/<int:patient_id>/radiation-fields/<int:field_id>/remove/", views.remove, name="field-remove"),
]
api_urlpatterns = [
    path("visits/<int:visit_id>/contours/", api.ContourImport.as_view(), name="api-contours"),
    path("visits/<int:visit_id>/contours/regions/", api.RegionList.as_view(), name="api-contour-regions"),
    path("patients/<int:patient_id>/radiation-fields/", api.FieldList.as_view(), name="api-fields"),
    path("patients/<int:patient_id>/radiation-fields/<int:field_id>/", api.FieldDetail.as_view(), name="api-field"),
]
