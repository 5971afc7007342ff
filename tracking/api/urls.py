from django.urls import URLPattern, path

from tracking.api import documentation, patients, timeline, visits

urlpatterns: list[URLPattern] = [path("api/", documentation.docs, name="api-docs")]
api_urlpatterns = [
    path("schema/", documentation.Schema.as_view(), name="api-schema"),
    path("patients/", patients.PatientList.as_view(), name="api-patients"),
    path("patients/<int:patient_id>/", patients.PatientDetail.as_view(), name="api-patient"),
    path("patients/<int:patient_id>/timeline/", timeline.Timeline.as_view(), name="api-timeline"),
    path("visits/", visits.VisitList.as_view(), name="api-visits"),
    path("visits/<int:visit_id>/", visits.VisitDetail.as_view(), name="api-visit"),
    path("visits/<int:visit_id>/segment/", visits.VisitSegment.as_view(), name="api-visit-segment"),
    path("visits/<int:visit_id>/segmentations/", visits.SegmentationList.as_view(), name="api-segmentations"),
    path("series/<int:series_id>/file/", visits.SeriesFile.as_view(), name="api-series-file"),
    path("series/<int:series_id>/dicom/", visits.SeriesOriginals.as_view(), name="api-series-dicom"),
    path("segmentations/<int:segmentation_id>/", visits.SegmentationDetail.as_view(), name="api-segmentation"),
    path(
        "segmentations/<int:segmentation_id>/labels/",
        visits.SegmentationLabels.as_view(),
        name="api-segmentation-labels",
    ),
    path(
        "segmentations/<int:segmentation_id>/brain/", visits.SegmentationBrain.as_view(), name="api-segmentation-brain"
    ),
]
