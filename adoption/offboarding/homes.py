"""Staff decide what becomes of a leaver's home. `steps` carries that out."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import AuditEvent, User
from adoption.models import HomeCopy, HomeSurvey, Offboarding
from adoption.models.offboarding import in_words
from clusters.models import Identity, ImportedLogin, Login
from clusters.models.access import LoginQuerySet
from clusters.routines import request_run
from core.errors import Conflict
from core.staff import require_staff

HOMES = "homes"
SURVEY_LASTS = timedelta(hours=1)

Action, Plan, State = AuditEvent.Action, HomeCopy.Plan, HomeCopy.State


def logins_of(person: User) -> LoginQuerySet:
    """Those that stand for a Unix account of their own."""
    logins = person.logins.exclude(state__in=[Login.State.WANTED, Login.State.TAKEN]).filter(is_undone=False)
    return logins.exclude(cluster__identity=Identity.SHARED).select_related(
        "cluster", "user", "home_survey", "scheduler_roles", "imported"
    )


@transaction.atomic
def survey(person: User, actor: User, *, again: bool = False) -> None:
    """Has each home measured in the background, unless that was done lately."""
    require_staff(actor)
    for login in logins_of(person).filter(cluster__is_retired=False).exclude(cluster__helper=""):
        row, is_new = HomeSurvey.objects.get_or_create(login=login)
        if is_new or again or (row.read_at and row.read_at < timezone.now() - SURVEY_LASTS):
            HomeSurvey.objects.filter(pk=row.pk).update(is_wanted=True)
            request_run(login.cluster, HOMES)


def notice_address(login: Login) -> str:
    """One that no browser chose. Staff can link anyone's account to a person whose address is their own."""
    imported: ImportedLogin | None = getattr(login, "imported", None)
    # They can also choose an operator who answers as they like, and change back afterwards.
    is_stale = imported is not None and imported.read_through not in ("", login.cluster.way_in)
    if is_stale and login.proof not in (Login.Proof.KEY, Login.Proof.DIRECTORY):
        return ""
    if login.is_proven:
        return login.user.email
    return imported.address if imported else ""


def obstacle(login: Login) -> str:
    """Why nothing can be done with this home, if so."""
    found: HomeSurvey | None = getattr(login, "home_survey", None)
    if login.cluster.is_retired:
        return _("This cluster is retired.")
    if not login.cluster.helper:
        return _("This cluster has no provisioning helper, so the portal can neither measure a home nor copy it.")
    if not (found and found.read_at):
        return _("The home has not been measured yet.")
    if found.problem:
        return in_words(found.problem)
    if not found.plans:
        return _("Root has not allowed hand-overs or archives in the helper's configuration.")
    if not notice_address(login):
        return _(
            "No notice can reach the owner of this login. It needs an address that they have verified, or that came "
            "from the cluster, the directory or the import command. One that was entered in a browser does not count."
        )
    return ""


@transaction.atomic
def plan(login: Login, actor: User, plan: str, recipient: User | None = None) -> HomeCopy:
    """Raises ValidationError, by field."""
    require_staff(actor)
    person = User.objects.select_for_update().get(pk=login.user_id)
    if person.is_active or not Offboarding.objects.filter(user=person).exists():
        raise Conflict(_("Offboard this person first."))
    if login.home_copies.open().exists():
        raise Conflict(_("There is already a plan for this home. Cancel it first."))
    if cause := obstacle(login):
        raise Conflict(cause)
    if plan not in login.home_survey.plans:
        raise ValidationError({"plan": _("Root has not allowed this in the helper's configuration.")})
    row = HomeCopy(login=login, uid=login.home_survey.uid or 0, actor=actor, plan=plan, address=notice_address(login))
    if plan == Plan.HAND_OVER:
        theirs = _recipients_login(login, recipient)
        row.recipient, row.recipient_login, row.recipient_uid = recipient, theirs.name, theirs.uid
    row.save()
    AuditEvent.record(actor, Action.HOME_PLANNED, row, row.summary, people=[row.recipient])
    request_run(login.cluster, HOMES)
    return row


@transaction.atomic
def cancel(login: Login, actor: User) -> None:
    require_staff(actor)
    row = login.home_copies.open().exclude(state=State.CANCELLING).first()
    if not (row and call_off(row, actor)):
        raise Conflict(_("There is no plan for this home to cancel."))


@transaction.atomic
def retry(login: Login, actor: User) -> None:
    """From the step that failed. A notice that was never accepted is sent again, and the waiting period follows it."""
    require_staff(actor)
    row = login.home_copies.filter(state=State.FAILED).first()
    if not (row and row.unchanged().move(State.WAITING if row.noticed_at else State.LOCKING)):
        raise Conflict(_("No copy of this home has failed."))
    AuditEvent.record(actor, Action.HOME_PLANNED, row, f"{row.summary}, again", people=[row.recipient])
    request_run(login.cluster, HOMES)


@transaction.atomic
def call_off(row: HomeCopy, actor: User | None, why: str = "") -> bool:
    """The caller has checked the actor. It counts as cancelled only once the helper says so."""
    if not HomeCopy.objects.open().exclude(state=State.CANCELLING).filter(pk=row.pk).move(State.CANCELLING):
        return False
    AuditEvent.record(actor, Action.HOME_CALLED_OFF, row, why)
    request_run(row.login.cluster, HOMES)
    return True


def end_for_the_reinstated() -> None:
    for offboarding in Offboarding.objects.filter(user__is_active=True):
        with transaction.atomic():
            for row in HomeCopy.objects.open().filter(login__user=offboarding.user_id):
                call_off(row, None, "the account was reinstated")
            offboarding.delete()


def _recipients_login(login: Login, recipient: User | None) -> Login:
    if not (recipient and recipient.is_supervisor and recipient.is_active):
        raise ValidationError({"recipient": _("Choose a listed professor, other than this person.")})
    theirs = logins_of(recipient).filter(cluster=login.cluster).first()
    if theirs is None:
        words = _("%(person)s has no login on %(cluster)s, and so no home for the copy.")
        raise ValidationError({"recipient": words % {"person": recipient, "cluster": login.cluster}})
    return theirs
