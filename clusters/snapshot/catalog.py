"""The slow poll: what changes seldom."""

import re
from collections import defaultdict
from dataclasses import asdict
from uuid import uuid4

from django.db import transaction

from clusters.connections import operator_scheduler, operator_shell
from clusters.models import Announcement, Catalog, Cluster, Routine
from clusters.routines import routine
from clusters.schedulers.values import CatalogReport
from clusters.shell import Command
from clusters.snapshot import policy

REFRESH_SECONDS = 300
# `module` is a shell function, which only a login shell of its own is sure to have.
LIST_MODULES = ["bash", "-lc", 'type module >/dev/null 2>&1 && echo "$1" && module -t avail 2>&1', "bash"]
START = "--- modules ---"


@routine(Routine.CATALOG)
def refresh_catalog(cluster: Cluster) -> float:
    catalog = operator_scheduler(cluster).catalog()
    modules = read_modules(operator_shell(cluster).run(Command([*LIST_MODULES, START])).text.partition(START)[2])
    store(cluster, catalog, modules)
    return REFRESH_SECONDS


def store(cluster: Cluster, catalog: CatalogReport, modules: list[str]) -> None:
    associations = defaultdict(list)
    for association in catalog.associations:
        associations[association.user.lower()].append(association)
    values = {
        "settings": asdict(catalog.settings),
        "accounts": [asdict(account) for account in catalog.accounts],
        "qos": [asdict(qos) for qos in catalog.qos],
        "reservations": [asdict(reservation) for reservation in catalog.reservations],
        "resources": catalog.resources,
        "modules": modules,
    }
    with transaction.atomic():
        Catalog.objects.update_or_create(cluster=cluster, defaults=values)
        Announcement.objects.filter(cluster=cluster, from_scheduler=True).delete()
        Announcement.objects.bulk_create(
            Announcement(
                cluster=cluster,
                from_scheduler=True,
                is_maintenance=True,
                text=outage.name,
                starts_at=outage.starts_at,
                ends_at=outage.ends_at,
                nodes=outage.nodes,
            )
            for outage in catalog.outages
        )
        for login in cluster.logins.all():
            if login.accounts != (own := policy.stored(associations[login.unix_name.lower()])):
                cluster.logins.filter(pk=login.pk).update(accounts=own)
        # What was worked out from the last catalog is kept under the snapshot's id.
        Cluster.objects.filter(pk=cluster.pk, snapshot_id__isnull=False).update(snapshot_id=uuid4())


def read_modules(listing: str) -> list[str]:
    """The terse listing of Environment Modules or Lmod, without its folders, tags and "(default)" marks."""
    names = (re.sub(r"\(.*?\)| <.*?>", "", line).strip() for line in listing.splitlines())
    return sorted({name for name in names if re.fullmatch(r"\w[\w./+@:=-]*", name) and name[-1] not in ":/"})
