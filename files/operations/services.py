"""What a person asks for. A path comes with its login, which the caller has found for the actor."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _

from clusters.models import Cluster, Login
from core.errors import Conflict, TooManyAttempts
from files.models import Operation
from files.operations import following
from files.operations.overlaps import require_no_overlap
from files.paths import RemotePath, check_typed
from jobs.submission.services import working_login

MAX_NAMES = 1000
MAX_OPEN = 100
PACKED_AS = re.compile(r"(?<=.)\.(zip|tar|tar\.gz|tgz)$", re.IGNORECASE)
ARCHIVE = re.compile(r"(?<=.)\.(zip|tar|tar\.(gz|bz2|xz)|tgz|tbz2?|txz)$", re.IGNORECASE)
# Windows writes a zip's names in the code page of its language, and does not say which.
ENCODINGS = {
    "cp437": gettext_lazy("English"),
    "cp850": gettext_lazy("Western European"),
    "cp852": gettext_lazy("Central European"),
    "cp866": gettext_lazy("Cyrillic"),
    "cp932": gettext_lazy("Japanese"),
    "cp936": gettext_lazy("Simplified Chinese"),
    "cp950": gettext_lazy("Traditional Chinese"),
    "cp949": gettext_lazy("Korean"),
}
USUAL_ENCODING = {"pt-br": "cp850", "ja": "cp932", "ru": "cp866"}

Kind, State = Operation.Kind, Operation.State
ASKED_KINDS = (Kind.COPY, Kind.MOVE, Kind.PACK, Kind.UNPACK, Kind.TRASH, Kind.DELETE)


def start_operation(
    kind: str,
    folder: RemotePath,
    names: Sequence[str],
    *,
    to: str = "",
    to_cluster: Cluster | None = None,
    if_exists: str = Operation.IfExists.SKIP,
    encoding: str = "",
    not_folders: Collection[str] = (),
    key: str = "",
) -> Operation:
    """`to` is typed in `folder`, or in the home on `to_cluster` if that is another.

    Those of `not_folders` are not deleted if they have become folders.
    A repeated `key` gives the same operation. One that is quick has ended when this returns.
    """
    names = checked_names(names)
    if kind == Kind.UNPACK and len(names) > 1:
        raise ValidationError(_("Unpack one archive at a time."))
    asked: dict[str, Any] = {"kind": kind, "folder": folder.path, "names": names, "if_exists": if_exists}
    here = _where_it_runs(kind, folder, to_cluster)
    asked |= {"target": _target(kind, here, to), "source": None if here is folder else folder.login}
    options = {
        Kind.UNPACK.value: {"encoding": encoding, "usual_encoding": USUAL_ENCODING.get(get_language(), "cp437")},
        Kind.DELETE.value: {"not_folders": list(not_folders)},
    }.get(kind, {})
    operation = _record_once(here.login, key, asked | {"home": here.home, "options": options})
    if any(getattr(operation, name) != value for name, value in asked.items()):
        raise Conflict(_("That Idempotency-Key was used for another operation."))
    following.attend_now(operation)
    return operation


def go_on(operation: Operation) -> Operation:
    """On the person's word that no job is writing there. What has changed since it first began is doubted again."""
    if not (names := operation.doubted_names):
        raise Conflict(_("This operation has no question to answer."))
    same = {name: getattr(operation, name) for name in ("kind", "source", "home", "folder", "target", "if_exists")}
    options = operation.options | {"vouched_until": int(operation.created_at.timestamp())}
    rest = _record_once(operation.login, f"after {operation.pk}", same | {"names": names, "options": options})
    dismiss_operation(operation)
    following.attend_now(rest)
    return rest


def cancel_operation(operation: Operation) -> None:
    """What it has finished stays. It counts as cancelled only once the cluster says so."""
    row = Operation.objects.open().filter(pk=operation.pk)
    if not row.update(is_cancelling=True):
        raise Conflict(_("This operation has ended already."))
    if row.filter(state=State.WAITING).update(state=State.CANCELLED, ended_at=timezone.now()):
        operation.taken.update(taken_by=None)
    operation.refresh_from_db()
    following.attend_now(operation)


def dismiss_operation(operation: Operation) -> None:
    Operation.objects.filter(pk=operation.pk).exclude(state__in=Operation.OPEN).update(is_dismissed=True)


def checked_names(names: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(names))
    if not names:
        raise ValidationError(_("Select at least one file or folder first."))
    if len(names) > MAX_NAMES or any("/" in name or name in ("", ".", "..") for name in names):
        raise ValidationError(_("Select at most %d entries, all of one folder. Nothing was done.") % MAX_NAMES)
    for name in names:
        check_typed(name)
    return names


@transaction.atomic
def _record_once(login: Login, key: str, fields: dict[str, Any]) -> Operation:
    """The lock makes two requests that come together see each other."""
    operations = Login.objects.select_for_update(no_key=True).get(pk=login.pk).file_operations
    if key and (earlier := operations.filter(idempotency_key=key).first()):
        return earlier
    if operations.open().filter(kind__in=ASKED_KINDS).count() >= MAX_OPEN:
        raise TooManyAttempts(_("%d of your operations have yet to end. Start more once they have.") % MAX_OPEN)
    operation = Operation.objects.create(login=login, idempotency_key=key, **fields)
    require_no_overlap(operation)
    return operation


def _where_it_runs(kind: str, folder: RemotePath, to_cluster: Cluster | None) -> RemotePath:
    if to_cluster is None or to_cluster == folder.login.cluster:
        return folder
    if kind != Kind.COPY:
        raise ValidationError(_("Only a copy can go to another cluster. Nothing was done."))
    return RemotePath.typed(working_login(to_cluster, folder.login.user), "")


def _target(kind: str, folder: RemotePath, to: str) -> str:
    if kind in (Kind.TRASH, Kind.DELETE):
        return ""
    if not to:
        raise ValidationError(_("Say where it should go."))
    target = folder.reached_by(to)
    if kind == Kind.PACK and not PACKED_AS.search(target.name):
        raise ValidationError(_("End the archive's name with .zip, .tar.gz, .tgz or .tar."))
    return target.path
