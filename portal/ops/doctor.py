"""Tests the links on the portal's own side. clusters/setup/diagnosis.py has those of a cluster."""

import difflib
import os
import time
from collections.abc import Iterator

from celery import current_app
from django.conf import settings
from django.core import mail
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from kombu.exceptions import OperationalError

from accounts.mail.causes import cause_of, reply_of
from accounts.models import Mail, User
from clusters.models import Cluster, Login
from clusters.setup.diagnosis import TRIED_STATES, Finding, Level, examine
from interactive.diagnosis import examine_cluster, examine_gateway
from portal.logs import without_secrets
from portal.models import Pulse
from portal.ops.rotation import is_readable, stored_secrets
from portal.review import deciding

PATIENCE_SECONDS = 8
START = "Start the portal with: cluster-portal serve"


def findings(mail_to: str = "", login: str = "") -> Iterator[Finding]:
    yield from _settings()
    yield (database := _database())
    if database.level is Level.FAILED:
        return
    yield _encryption_key()
    yield from _background()
    yield from examine_gateway()
    yield _mail(mail_to)
    if deciding.is_waiting():
        yield Finding(Level.WARNING, _("Restore"), _("It waits for a review."), _("Run: cluster-portal review_restore"))
    if not User.objects.staff().exists():
        yield Finding(
            Level.FAILED, _("Administrator"), _("There is none."), _("Add one with: cluster-portal add_admin EMAIL")
        )
    if not Cluster.objects.connected().exists():
        yield Finding(
            Level.WARNING,
            _("Cluster"),
            _("None is connected."),
            _("Connect one at %s") % f"{settings.PORTAL_URL}/clusters/",
        )
    if login and not Login.objects.filter(name=login, state__in=TRIED_STATES, user__is_active=True).exists():
        yield Finding(
            Level.FAILED, "Login", f"No working login is named {login}.", "See its owner's page under People."
        )
    for cluster in Cluster.objects.connected():
        # Without its key, the finding above is the cause, and any other remedy would mislead.
        if not is_readable(cluster.encrypted_operator_key):
            continue
        found = list(examine(cluster, login))
        # Each refused login counts against the portal's address.
        is_sound = all(finding.level is not Level.FAILED for finding in found)
        for finding in [*found, *(examine_cluster(cluster, login) if is_sound else ())]:
            yield finding._replace(link=f"{cluster.slug}: {finding.link}")


def _is_demo() -> bool:
    """The demo tells its address and its mail server only to its own processes."""
    return (settings.PORTAL_DATA_DIR / "demo.json").exists() and not settings.PORTAL_URL_IS_GIVEN


def _settings() -> Iterator[Finding]:
    known = settings.PORTAL_SETTING_NAMES
    for name in sorted(os.environ.keys() - known - {"PORTAL_DEMO"}):
        if name.startswith("PORTAL_") and not name.startswith("PORTAL_TEST_"):
            nearest = "".join(_("Did you mean %s?") % match for match in difflib.get_close_matches(name, known, 1))
            yield Finding(Level.WARNING, _("Settings"), _("%s is not a setting.") % name, nearest)
    if not (settings.PORTAL_URL.startswith("https://") or settings.PORTAL_DEMO or _is_demo()):
        yield Finding(
            Level.WARNING,
            _("Address"),
            _("%s is not HTTPS.") % settings.PORTAL_URL,
            _("Put a proxy in front, and set PORTAL_URL."),
        )


def _database() -> Finding:
    try:
        executor = MigrationExecutor(connection)
        is_behind = executor.migration_plan(executor.loader.graph.leaf_nodes())
    except DatabaseError as error:
        return Finding(Level.FAILED, _("Database"), without_secrets(str(error)), _("Start it, and check DATABASE_URL."))
    if not executor.loader.applied_migrations:
        # Run as root, every command looks in root's own data directory.
        words = f"It is empty. The data directory is {settings.PORTAL_DATA_DIR}."
        remedy = f"Run this as the portal's user, or set PORTAL_DATA_DIR. Is it a new portal? {START}"
        return Finding(Level.FAILED, _("Database"), words, remedy)
    if is_behind:
        return Finding(
            Level.FAILED, _("Database"), _("It lacks migrations."), _("Restart the portal, which applies them.")
        )
    return Finding(Level.OK, _("Database"), connection.display_name)


def _encryption_key() -> Finding:
    if lost := sum(not is_readable(value) for _row, _name, value in stored_secrets()):
        remedy = _("Put back the portal's encryption.key or PORTAL_ENCRYPTION_KEY. Every backup has a copy.")
        return Finding(
            Level.FAILED, _("Encryption key"), _("It does not open %d of the database's secrets.") % lost, remedy
        )
    return Finding(Level.OK, _("Encryption key"), _("It opens the database's secrets."))


def _background() -> Iterator[Finding]:
    began = timezone.now()
    try:
        current_app.send_task("portal.tasks.pulse", [Pulse.DOCTOR], retry=False, expires=PATIENCE_SECONDS)
    except OperationalError as error:
        advice = START if settings.PORTAL_PRIVATE_REDIS else _("Start Redis, and check REDIS_URL.")
        yield Finding(Level.FAILED, "Redis", without_secrets(str(error)), advice)
        return
    yield Finding(Level.OK, "Redis", _("It took a task."))
    fresh, deadline = Pulse.objects.filter(at__gte=began), time.monotonic() + PATIENCE_SECONDS
    while fresh.count() < 2 and time.monotonic() < deadline:
        time.sleep(0.2)
    if not fresh.exists():
        yield Finding(Level.FAILED, _("Worker"), _("None ran the task."), f"If the portal runs, read its log. {START}")
        return
    yield Finding(Level.OK, _("Worker"), _("It ran the task."))
    if fresh.filter(sender=Pulse.BEAT).exists():
        yield Finding(Level.OK, _("Beat"), _("It is sending tasks."))
    else:
        yield Finding(
            Level.FAILED,
            _("Beat"),
            _("It sends no tasks, so nothing is polled."),
            _("Restart the portal, and read its log."),
        )


def _mail(recipient: str) -> Finding:
    try:
        with mail.get_connection() as server:
            if recipient:
                mail.send_mail("A test from Cluster Portal", "Mail works.", None, [recipient], connection=server)
    except (OSError, ValueError) as error:
        if _is_demo():
            return Finding(Level.WARNING, _("Mail"), _("Not tested: the demo has a mail server of its own."))
        place = ":".join(str(part) for part in (settings.EMAIL_HOST, settings.EMAIL_PORT) if part)
        words = f"{reply_of(error)} ({place})" if place else reply_of(error)
        return Finding(Level.FAILED, _("Mail"), words, str(cause_of(error).label))
    if stuck := Mail.objects.exclude(due_at=None).exclude(error="").first():
        outbox = settings.PORTAL_URL + reverse("console-outbox")
        words = _("The server answers, but refused: %s") % stuck.reply
        return Finding(Level.WARNING, _("Mail"), words, _("See %s") % outbox)
    return Finding(Level.OK, _("Mail"), _("A test went to %s.") % recipient if recipient else _("The server answers."))
