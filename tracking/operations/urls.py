from django.urls import URLPattern, path

from tracking.operations import views

urlpatterns = [
    path("healthz", views.health, name="health"),
    path("readyz", views.ready, name="ready"),
    path("metrics", views.Metrics.as_view(), name="metrics"),
]
api_urlpatterns: list[URLPattern] = []
