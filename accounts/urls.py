from django.contrib.auth.views import LogoutView
from django.urls import path

from accounts.views import application, audit, decisions, profile, projects, sign_in

urlpatterns = [
    path("sign-in/", sign_in.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("password/", sign_in.forgot_password, name="password-forgot"),
    path("password/change/", sign_in.ChangePassword.as_view(), name="password-change"),
    path("password/<uidb64>/<token>/", sign_in.SetPassword.as_view(), name="password-set"),
    path("apply/", application.apply, name="apply"),
    path("apply/sent/", application.applied, name="applied"),
    path("apply/status/<token>/", application.status, name="application"),
    path("requests/", decisions.inbox, name="inbox"),
    path("requests/accounts/<uuid:pk>/", decisions.account_request, name="account-request"),
    path("requests/access/<int:pk>/", decisions.access_request, name="access-request"),
    path("projects/", projects.projects, name="projects"),
    path("projects/<slug:slug>/", projects.project, name="project"),
    path("profile/", profile.profile, name="profile"),
    path("profile/tokens/<int:pk>/revoke/", profile.revoke_token, name="token-revoke"),
    path("audit/", audit.audit_log, name="audit"),
]
