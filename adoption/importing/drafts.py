"""The import that staff are preparing, and the routine that reads the cluster: for that, and for later arrivals."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import User
from adoption.importing import survey
from adoption.importing.corrections import Corrections
from adoption.importing.people import Fate
from adoption.importing.plan import Plan, last_corrections, propose
from adoption.importing.survey import Survey, Unsurveyed
from adoption.models import Arrivals, Import
from clusters.models import Cluster
from clusters.routines import request_run, routine
from clusters.shell import CommandFailed
from core.errors import Conflict
from core.staff import require_staff

ROUTINE = "adopt"
AT_REST_SECONDS = 900


def obstacle(cluster: Cluster) -> str:
    """Why nobody can be imported there now, if so."""
    if cluster.is_shared:
        return _("Everyone shares one login on this cluster, so it has no accounts to import.")
    if cluster.is_read_only:
        return _("This cluster is only monitored, so nobody can have a login on it. Change that in its settings first.")
    if cluster.awaits_review:
        return _("This cluster is on hold since the portal was restored from a backup.")
    return ""


def lock_importable(cluster: Cluster) -> None:
    """Until the transaction ends. Claims take the same lock."""
    cluster.refresh_from_db(from_queryset=Cluster.objects.select_for_update())
    if words := obstacle(cluster):
        raise Conflict(words)


def draft_of(cluster: Cluster) -> Import | None:
    return cluster.imports.filter(state=Import.State.DRAFT).first()


def locked(cluster: Cluster) -> Import:
    lock_importable(cluster)
    draft = draft_of(cluster)
    if draft is None or draft.survey is None:
        raise Conflict(_("This import has been applied or discarded meanwhile, or the cluster is being read again."))
    return draft


def plan_of(draft: Import) -> Plan:
    return propose(draft.cluster, Survey.model_validate(draft.survey), Corrections.model_validate(draft.corrections))


@transaction.atomic
def ask_to_read(cluster: Cluster, actor: User) -> None:
    """It starts a draft, or reads the cluster again for the one that there is."""
    require_staff(actor)
    lock_importable(cluster)
    draft = draft_of(cluster) or Import(cluster=cluster, corrections=last_corrections(cluster).model_dump(mode="json"))
    draft.asked_at, draft.survey, draft.error = timezone.now(), None, ""
    draft.save()
    request_run(cluster, ROUTINE)


def take_back(undone: Import) -> None:
    """Its table and corrections go back into the draft, under whatever has been typed there since."""
    draft = draft_of(undone.cluster) or Import(cluster=undone.cluster)
    corrections = Corrections.model_validate(draft.corrections).over(Corrections.model_validate(undone.corrections))
    if corrections != Corrections():
        draft.corrections = corrections.model_dump(mode="json")
        draft.save()


@contextmanager
def correcting(cluster: Cluster, actor: User) -> Iterator[Corrections]:
    """What the block changes is added to what others have corrected meanwhile."""
    require_staff(actor)
    with transaction.atomic():
        draft = locked(cluster)
        corrections = Corrections.model_validate(draft.corrections)
        yield corrections
        draft.corrections = corrections.model_dump(mode="json")
        draft.save(update_fields=["corrections"])


@transaction.atomic
def discard(cluster: Cluster, actor: User) -> None:
    require_staff(actor)
    Cluster.objects.select_for_update().get(pk=cluster.pk)
    cluster.imports.filter(state=Import.State.DRAFT).delete()


@routine(ROUTINE)
def read_cluster(cluster: Cluster) -> float:
    draft = draft_of(cluster)
    if draft and draft.is_being_read:
        _read_for(draft)
    elif cluster.imports.filter(state=Import.State.APPLIED).exists() and not obstacle(cluster):
        _look_for_arrivals(cluster)
    else:
        Arrivals.objects.filter(cluster=cluster).delete()
    return AT_REST_SECONDS


def _read_for(draft: Import) -> None:
    """If staff have asked again meanwhile, the next run is for them."""
    asked = Import.objects.filter(pk=draft.pk, asked_at=draft.asked_at)
    try:
        asked.update(survey=survey.read(draft.cluster).model_dump(mode="json"))
    except Unsurveyed as error:
        asked.update(error=str(error))


def _look_for_arrivals(cluster: Cluster) -> None:
    try:
        plan = propose(cluster, survey.read(cluster, in_full=False), last_corrections(cluster))
    except Unsurveyed as error:
        raise CommandFailed(str(error)) from error
    found = {
        "logins": [person.login for person in plan.arriving],
        "projects": [proposal.source for proposal in plan.projects if proposal.is_new],
        "memberships": [[one.login, slug] for one in plan.people if one.fate == Fate.KNOWN for slug in one.projects],
    }
    if any(found.values()):
        Arrivals.objects.update_or_create(cluster=cluster, defaults=found)
    else:
        Arrivals.objects.filter(cluster=cluster).delete()
