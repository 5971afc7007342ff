from django.urls import path

from tracking.redcap import api, pages

REDCAP = "projects/<int:project_id>/redcap"

urlpatterns = [
    path(f"{REDCAP}/", pages.overview, name="redcap"),
    path(f"{REDCAP}/mapping/", pages.mapping, name="redcap-mapping"),
    path(f"{REDCAP}/dictionary/", pages.site_dictionary, name="redcap-site-dictionary"),
    path(f"{REDCAP}/connection/", pages.connection, name="redcap-connection"),
    path(f"{REDCAP}/sync/", pages.sync, name="redcap-sync"),
    path("redcap/dictionary.csv", pages.download_dictionary, name="redcap-dictionary"),
]
api_urlpatterns = [
    path(f"{REDCAP}/import/", api.FileImport.as_view(), name="api-redcap-import"),
    path(f"{REDCAP}/mapping/", api.Mapping.as_view(), name="api-redcap-mapping"),
    path(f"{REDCAP}/dictionary/", api.Dictionary.as_view(), name="api-redcap-dictionary"),
    path(f"{REDCAP}/connection/", api.Connection.as_view(), name="api-redcap-connection"),
    path(f"{REDCAP}/sync/", api.Sync.as_view(), name="api-redcap-sync"),
]
