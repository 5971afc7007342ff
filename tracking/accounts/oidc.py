"""Single sign-on by OpenID Connect. The provider says who someone is; what they may do is still LIT's to say."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.urls import path
from mozilla_django_oidc.auth import OIDCAuthenticationBackend
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView

from tracking.accounts.login import record_login
from tracking.models.audit import Action


class ExistingUserBackend(OIDCAuthenticationBackend):
    def verify_claims(self, claims: dict[str, Any]) -> bool:
        # Some providers, Microsoft's among them, never send `email_verified`.
        return bool(claims.get("email")) and claims.get("email_verified", True) in (True, "true")


class Callback(OIDCAuthenticationCallbackView):
    def login_success(self) -> Any:
        record_login(self.request, self.user, Action.LOGIN, "single sign-on")
        return super().login_success()


urlpatterns = [
    path("oidc/start/", login_not_required(OIDCAuthenticationRequestView.as_view()), name="oidc_authentication_init"),
    path("oidc/callback/", login_not_required(Callback.as_view()), name="oidc_authentication_callback"),
]
