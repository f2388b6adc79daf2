"""Starts and cancels scans."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import User
from clusters.models import Cluster
from clusters.routines import request_run
from core.errors import Conflict
from files.paths import check_typed
from jobs import folders
from jobs.submission.services import working_login
from storage.models import Scan
from storage.scans.scanning import SCANS

MAX_KEPT_SCANS = 10


@transaction.atomic
def start_scan(cluster: Cluster, actor: User, typed: str) -> Scan:
    """A person has one at a time. Asking again for the one that is running gives that one."""
    login = working_login(cluster, actor)
    check_typed(typed)
    path = folders.as_typed(folders.normalise(typed)).rstrip("/") or "/"
    User.objects.select_for_update(no_key=True).get(pk=actor.pk)
    if running := Scan.objects.visible_to(actor).running().first():
        if (running.login, running.path) == (login, path):
            return running
        raise Conflict(_("%(path)s is still being scanned. Wait for that, or cancel it.") % {"path": running.path})
    scan = login.scans.create(path=path)
    login.scans.filter(pk__in=list(login.scans.values_list("pk", flat=True)[MAX_KEPT_SCANS:])).delete()
    request_run(cluster, SCANS)
    return scan


def cancel_scan(scan: Scan, actor: User) -> None:
    """A turn that is under way ends by itself within seconds. One that has ended stays as it is."""
    if scan.login.user != actor:
        raise PermissionDenied
    running = Scan.objects.running().filter(pk=scan.pk)
    running.update(state=Scan.State.CANCELLED, ended_at=timezone.now(), checkpoint="")
    scan.refresh_from_db()
