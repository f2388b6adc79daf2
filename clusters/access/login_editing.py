"""Staff give a person a login, correct one, and take back one that was a mistake."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from accounts.audit.changes import record_deletion
from accounts.models import User
from clusters.access import unlinking
from clusters.access.logins import assign_login
from clusters.models import Cluster, Login
from core.errors import Conflict, atomic_or_conflict
from core.staff import require_staff

EDITABLE = ("name", "origin", "uses_key")


@atomic_or_conflict()
def give_login(user: User, actor: User, cluster: Cluster, **values: Any) -> Login:
    """Raises ValidationError, by field. An existing account stays unused until its owner has proven it."""
    require_staff(actor)
    if user.logins.filter(cluster=cluster).exists():
        raise ValidationError({"cluster": _("They have a login on this cluster already.")})
    login = Login(user=user, cluster=cluster, **{name: values[name] for name in EDITABLE if name in values})
    _check_name(login)
    assign_login(login, actor)
    return login


def fixed_fields(login: Login) -> dict[str, str]:
    """Those that can no longer change, each with the reason."""
    fixed = {}
    if not login.is_unused:
        fixed = dict.fromkeys(
            ("name", "origin"), _("This cannot change once the login has been linked to a Unix account.")
        )
    if login.proof == Login.Proof.KEY and login.uses_key:
        fixed["uses_key"] = _(
            "Its owner authorised the portal with a key, so the portal may log in only with that key."
        )
    return fixed


@atomic_or_conflict()
def change_login(login: Login, actor: User, **values: Any) -> Login:
    """Gives the login as saved. An unused one is tried again, even if unchanged. Raises ValidationError, by field."""
    require_staff(actor)
    login = _locked(login)
    changed = [name for name in EDITABLE if name in values and values[name] != getattr(login, name)]
    if refused := {name: reason for name, reason in fixed_fields(login).items() if name in changed}:
        raise ValidationError(refused)
    for name in changed:
        setattr(login, name, values[name])
    if login.is_unused:
        _check_name(login)
    if changed or login.is_unused:
        assign_login(login, actor)
    return login


def is_removable(login: Login) -> bool:
    return not login.is_undone and (login.is_unused or not login.is_proven)


@transaction.atomic
def remove_login(login: Login, actor: User) -> None:
    """Undoes a link that has no proof, or deletes a login whose account was never made."""
    require_staff(actor)
    login = _locked(login)
    if login.is_undone:
        raise Conflict(_("This login is being unlinked already."))
    in_use = Conflict(_("This login is linked to a Unix account now, so it stays theirs."))
    if not is_removable(login):
        raise in_use
    if not login.is_proven:
        unlinking.undo(login, actor)
        return
    record_deletion(actor, login)
    try:
        login.delete()
    except ProtectedError:
        raise in_use from None


def _locked(login: Login) -> Login:
    if stored := Login.objects.select_for_update().filter(pk=login.pk).first():
        return stored
    raise Conflict(_("This login has just been removed."))


def _check_name(login: Login) -> None:
    try:
        Login._meta.get_field("name").clean(login.name, login)
        login.clean()
    except ValidationError as error:
        raise ValidationError({"name": error.messages}) from None
