"""The console's front page."""

from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from core.staff import staff_only


@dataclass(frozen=True)
class Part:
    route: str
    icon: str
    title: str | Promise
    purpose: str | Promise


PARTS = [
    Part("people", "users", _("People"), _("Add a person, give them a login, and change their details and role.")),
    Part("projects", "folder-kanban", _("Projects"), _("Create, rename, hand over, archive and restore projects.")),
    Part("site-look", "palette", _("The site"), _("Set its name and look, texts, rules, announcements and templates.")),
    Part("upkeep", "server", _("Clusters"), _("Connect a cluster, change its settings, and see its sync problems.")),
    Part("site-file", "file-cog", _("Site file"), _("Export the site, or preview what loading a file would change.")),
    Part("console-sessions", "monitor-cog", _("All sessions"), _("See who has a session or a terminal, and end one.")),
    Part(
        "console-health",
        "heart-pulse",
        _("Health"),
        _("See the workers, the polls and the last backup, and run a check."),
    ),
    Part("console-outbox", "mail", _("Outbox"), _("See which e-mails have not been sent and why, and try them again.")),
    Part("audit", "scroll-text", _("Audit log"), _("Find out who changed what, and when.")),
]


@require_safe
@staff_only
def front(request: SignedInRequest) -> HttpResponse:
    return render(request, "console/front.html", {"parts": PARTS})


@require_safe
def former_admin(request: SignedInRequest) -> HttpResponse:
    """Version 0.1 had Django's admin under /admin/, and people have bookmarks of it."""
    return redirect("console")
