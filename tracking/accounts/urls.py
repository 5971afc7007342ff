from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, path

from tracking.accounts.login import Login

urlpatterns = [
    path("login/", Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
api_urlpatterns: list[URLPattern] = []
