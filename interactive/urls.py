from django.urls import path

from gateway.messages import PRIVATE_PATH
from interactive.views import gateway, sessions, staff, terminals, tunnels

private = PRIVATE_PATH.lstrip("/")

urlpatterns = [
    path("terminal/", terminals.new_terminal, name="terminal-new"),
    path("terminals/<uuid:pk>/", terminals.terminal, name="terminal"),
    path("terminals/<uuid:pk>/close/", terminals.close, name="terminal-close"),
    path("apps/", sessions.apps, name="apps"),
    path("apps/<slug:name>/", sessions.launch, name="app"),
    path("sessions/", sessions.session_list, name="sessions"),
    path("sessions/<uuid:pk>/", sessions.session_detail, name="session"),
    path("sessions/<uuid:pk>/open/", sessions.open_session, name="session-open"),
    path("sessions/<uuid:pk>/end/", sessions.end, name="session-end"),
    path("sessions/<uuid:pk>/keep/", sessions.keep, name="session-keep"),
    path("console/sessions/", staff.overview, name="console-sessions"),
    path("console/sessions/<uuid:pk>/end/", staff.end, name="console-session-end"),
    path("interactive/", tunnels.interactive, name="interactive"),
    path("jobs/<uuid:pk>/way-in/", tunnels.way_in, name="job-way-in"),
    path(f"{private}admit/", gateway.admit, name="gateway-admit"),
    path(f"{private}route/", gateway.route, name="gateway-route"),
    path(f"{private}enter/", gateway.enter, name="gateway-enter"),
    path(f"{private}report/", gateway.report, name="gateway-report"),
    path(f"{private}ping/", gateway.ping, name="gateway-ping"),
]
