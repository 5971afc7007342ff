from django.urls import path

from tracking.reports import views

urlpatterns = [
    path("visits/<int:visit_id>/report/", views.report_page, name="report"),
    path("visits/<int:visit_id>/report.pdf", views.pdf_page, name="report-pdf"),
]
api_urlpatterns = [
    path("visits/<int:visit_id>/report/", views.ReportText.as_view(), name="api-report"),
    path("visits/<int:visit_id>/report.pdf", views.ReportPdf.as_view(), name="api-report-pdf"),
]
