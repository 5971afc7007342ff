from django.urls import path

from tracking.intake import api, views

urlpatterns = [
    path("upload/", views.upload, name="upload"),
    path("upload/<int:job_id>/", views.upload_job, name="upload-job"),
    path("upload/<int:job_id>/discard/", views.discard, name="upload-discard"),
    path("upload/<int:job_id>/preview/", views.preview, name="upload-preview"),
]
api_urlpatterns = [
    path("patients/<int:patient_id>/studies/", api.PatientStudies.as_view(), name="api-patient-studies"),
    path("projects/<int:project_id>/studies/", api.ProjectStudies.as_view(), name="api-project-studies"),
    path("jobs/<int:job_id>/upload/", api.UploadDetail.as_view(), name="api-upload"),
]
