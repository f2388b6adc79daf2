"""The snapshot and the catalog, in the terms from which Slurm's verdict on a job is worked out."""

from collections.abc import Collection, Iterator
from dataclasses import fields
from datetime import timedelta
from functools import cache, partial
from typing import Any

from django.db.models import Count
from django.utils import timezone

from clusters.models import Catalog, Cluster, Login, Node, Partition
from clusters.schedulers.associations import Account, Association, Qos, Settings
from clusters.schedulers.slurm.policy import Holding, Person, Site, admission
from clusters.schedulers.slurm.policy.limits import Rules
from clusters.schedulers.slurm.policy.resources import counted
from clusters.schedulers.values import WAITING_STATES, PartitionReport
from clusters.snapshot.cache import once
from clusters.snapshot.routing import QueueRouting

WHOSE = ("owner", "account", "partition", "qos")


def nodes_of(cluster: Cluster) -> list[Node]:
    return once(cluster, "all nodes", lambda: list(cluster.nodes.all()))


def site_of(cluster: Cluster, without_nodes: frozenset[str] = frozenset()) -> Site:
    """Made once for each snapshot. The nodes of the partitions `without_nodes` are private, or are made on demand."""
    return once(cluster, ("policy", without_nodes), partial(_site, cluster, without_nodes))


def _site(cluster: Cluster, without_nodes: frozenset[str]) -> Site:
    catalog = Catalog.objects.filter(cluster=cluster).defer("modules").first() or Catalog()
    nodes: dict[str, list[Node]] = {}
    for node in nodes_of(cluster):
        for name in set(node.partitions) - without_nodes:
            nodes.setdefault(name, []).append(node)
    names = {field.name for field in fields(PartitionReport)} & {field.name for field in Partition._meta.fields}
    return Site(
        version=cluster.version,
        settings=Settings(**catalog.settings),
        partitions={
            partition.name: PartitionReport(**{name: getattr(partition, name) for name in names})
            for partition in QueueRouting.of(cluster).partitions.values()
        },
        nodes=nodes,
        qos={values["name"]: Qos(**values) for values in catalog.qos},
        accounts={values["name"]: Account(**values) for values in catalog.accounts},
        read_queue=lambda: [*_started(cluster), *_waiting(cluster)],
    )


def _started(cluster: Cluster) -> Iterator[Holding]:
    now, nodes_in = timezone.now(), cache(cluster.dialect.nodes_in)
    columns = (*WHOSE, "node_list", "ends_by", "nodes", "cpus", "memory_mib", "gpus", "gpu_type")
    for row in cluster.queue.exclude(state__in=WAITING_STATES).order_by().values_list(*columns):
        owner, account, partition, qos, node_list, ends_by, *amounts = row
        minutes_left = max(-((now - ends_by) // timedelta(minutes=1)), 0) if ends_by else 0
        yield Holding(owner, account, partition, qos, 1, counted(*amounts), nodes_in(node_list), minutes_left)


def _waiting(cluster: Cluster) -> Iterator[Holding]:
    """The row that stands for an array has the number of its tasks, even if that row itself is running."""
    listed = cluster.queue.filter(is_listed=True).order_by()
    single = listed.filter(members__isnull=True, state__in=WAITING_STATES)
    for owner, account, partition, qos, count in single.values_list(*WHOSE).annotate(Count("pk")):
        yield Holding(owner, account, partition, qos, count)
    for owner, account, partition, qos, members in listed.filter(members__isnull=False).values_list(*WHOSE, "members"):
        yield Holding(owner, account, partition, qos, sum(members.get(state, 0) for state in WAITING_STATES))


def longest_seconds(site: Site, person: Person, partition: PartitionReport, account: str, qos: str = "") -> int | None:
    """The most time that one job may ask for there, by the partition, both QOS and the accounts. None is no limit."""
    association = admission.association_for(site, person, account, partition.name)
    chosen = admission.qos_named(site, qos or admission.default_qos(association))
    bounds = Rules(site, person, association, chosen, partition).in_force
    limits = [bound.most * 60 for bound in bounds if bound.rule == "MaxWall"]
    return min(filter(None, [partition.max_seconds, *limits]), default=None)


def stored(associations: Collection[Association]) -> dict[str, dict[str, Any]]:
    """One person's, for `Login.accounts`. An account has "qos" if they have an association for all its partitions."""
    accounts: dict[str, dict[str, Any]] = {}
    for own in associations:
        account = accounts.setdefault(own.account, {"is_usual": own.is_default})
        terms: dict[str, Any] = {"qos": own.qos, "default": own.default_qos}
        terms |= {name: value for name, value in (("limits", own.limits), ("spent", own.spent)) if value}
        if own.partition:
            account.setdefault("partitions", {})[own.partition] = terms
        else:
            account.update(terms)
    return accounts


def person_of(login: Login, granted: Collection[str] = ()) -> Person:
    """`granted` are accounts that the portal has given them, perhaps since the catalog was read."""
    user, found = login.unix_name, []
    for name, account in login.accounts.items():
        by_partition = ({"": account} if "qos" in account else {}) | account.get("partitions", {})
        found += [
            Association(
                user=user,
                account=name,
                partition=partition,
                qos=terms["qos"],
                default_qos=terms.get("default", ""),
                is_default=account.get("is_usual", name == login.cluster.default_account),
                limits=terms.get("limits", {}),
                spent=terms.get("spent", {}),
            )
            for partition, terms in by_partition.items()
        ]
    if not login.accounts and login.needs_default_account is not False:
        found.append(Association(user, login.cluster.default_account, is_default=True))
    known = {own.account for own in found}
    for name in (name for name in granted if name not in known):
        found.append(Association(user, name, is_default=not found))
    return Person(user, login.groups, found)
