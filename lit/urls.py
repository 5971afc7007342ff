"""Every feature's pages, and its REST routes under /api/v1/."""

from importlib import import_module

from django.urls import include, path

from tracking.features import FEATURES

modules = [import_module(f"{feature}.urls") for feature in FEATURES]

urlpatterns = [
    *(route for module in modules for route in module.urlpatterns),
    path("api/v1/", include([route for module in modules for route in module.api_urlpatterns])),
]
