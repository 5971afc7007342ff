from django.urls import path

from tracking.survival import views

urlpatterns = [path("patients/<int:patient_id>/prognosis/", views.prognosis, name="prognosis")]
api_urlpatterns = [path("patients/<int:patient_id>/survival/", views.SurvivalView.as_view(), name="api-survival")]
