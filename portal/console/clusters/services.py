"""Saves settings from a page or the API, by the site file's own schema and the same models' checks."""

from collections.abc import Mapping
from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from accounts.audit.changes import difference
from accounts.models import AuditEvent, User
from clusters.models import Cluster
from clusters.setup import instructions
from clusters.setup.settings import save_cluster
from core.errors import atomic_or_conflict
from core.staff import require_staff
from jobs.models import Autoscaling, ComposerSettings, JobSettings
from portal.console.clusters import keys
from portal.site_file import export
from portal.site_file.mistakes import SiteFileError
from portal.site_file.schema import ClusterKeys
from storage.models import StorageSettings

SAVED = AuditEvent.Action.CLUSTER_SAVED


@atomic_or_conflict()
def save_settings(cluster: Cluster, actor: User, values: Mapping[str, Any], makes_accounts: bool | None = None) -> None:
    """Changes the keys that `values` has. Raises ValidationError, by key, having changed nothing.

    An empty `scheduler` has it detected. `makes_accounts` turns the portal's own helper on or off.
    """
    require_staff(actor)
    if cluster.pk:
        cluster.refresh_from_db(from_queryset=Cluster.objects.select_for_update())
    table = _checked(values)
    composer, jobs, storage = (table.pop(name, {}) for name in keys.INNER_TABLES)
    autoscaling = composer.pop("autoscaling", None)
    if makes_accounts is not None:
        _switch_helper(cluster, is_on=makes_accounts)
    _save_own_keys(cluster, actor, table)
    _save_row(ComposerSettings.of(cluster), actor, composer)
    _save_row(JobSettings.of(cluster), actor, jobs)
    _save_row(StorageSettings.of(cluster), actor, storage)
    if autoscaling is not None:
        _replace_autoscaling(cluster, actor, autoscaling)


def _checked(values: Mapping[str, Any]) -> dict[str, Any]:
    if refused := [key for key in values if key not in keys.EDITABLE]:
        raise ValidationError({key: why_not_editable(key) for key in refused})
    try:
        return ClusterKeys.model_validate(keys.nested(values)).model_dump(exclude_unset=True)
    except pydantic.ValidationError as error:
        mistakes = [SiteFileError.of(details) for details in error.errors()]
        raise ValidationError({_key_at(mistake): mistake.message for mistake in mistakes}) from None


def why_not_editable(key: str) -> str:
    if key in keys.FILE_ONLY:
        return _("This decides what program runs on the cluster, so only a site file can set it.")
    return _("This cannot be set here.")


def _key_at(mistake: SiteFileError) -> str:
    return next(str(part) for part in mistake.path if part not in keys.INNER_TABLES)


def _switch_helper(cluster: Cluster, *, is_on: bool) -> None:
    """No path comes from the browser, and a site's own program is neither replaced nor taken away."""
    if is_on == bool(cluster.helper):
        return
    if cluster.helper not in ("", instructions.HELPER):
        words = _("The site file names a helper of the site's own, so only the file can turn it off.")
        raise ValidationError({"makes_accounts": words})
    cluster.helper = instructions.HELPER if is_on else ""


def _save_own_keys(cluster: Cluster, actor: User, table: dict[str, Any]) -> None:
    if cluster.pk and table.get("slug", cluster.slug) != cluster.slug:
        raise ValidationError({"slug": _("A cluster's short name cannot be changed.")})
    if "scheduler" in table:
        cluster.detects_scheduler = not table["scheduler"]
        table["scheduler"] = table["scheduler"] or cluster.scheduler
    for key, value in table.items():
        setattr(cluster, key, value)
    cluster.full_clean()
    save_cluster(cluster, actor)


def _save_row(row: ComposerSettings | JobSettings | StorageSettings, actor: User, table: dict[str, Any]) -> None:
    if not (changes := difference({key: getattr(row, key) for key in table}, table)):
        return
    for key, value in table.items():
        setattr(row, key, value)
    row.full_clean()
    row.save()
    AuditEvent.record(actor, SAVED, row, changes=changes)


def _replace_autoscaling(cluster: Cluster, actor: User, tables: list[dict[str, Any]]) -> None:
    before = export.autoscaling_of(cluster)
    cluster.autoscaling.all().delete()
    for table in tables:
        shape = Autoscaling(cluster=cluster, **table)
        try:
            shape.full_clean()
        except ValidationError as error:
            found = [f"{key}: {' '.join(messages)}" for key, messages in error.message_dict.items()]
            raise ValidationError({"autoscaling": found}) from None
        shape.save()
    if (after := export.autoscaling_of(cluster)) != before:
        AuditEvent.record(actor, SAVED, cluster, changes={"autoscaling": (before, after)})
