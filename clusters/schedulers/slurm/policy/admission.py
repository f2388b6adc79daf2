"""Who may use a partition: with which association, account and QOS."""

from clusters.schedulers.associations import Association, Qos
from clusters.schedulers.slurm.policy.terms import Obstacle, Person, Site
from clusters.schedulers.values import PartitionReport


def association_for(site: Site, person: Person, account: str, partition: str) -> Association | None:
    """Where associations are not enforced, an account that is not theirs is charged to their default one."""
    own = person.association(account or person.default_account, partition)
    if own or site.enforces("associations"):
        return own
    return person.association(person.default_account, partition)


def default_qos(association: Association | None) -> str:
    if association and association.default_qos:
        return association.default_qos
    if association and association.qos and len(association.qos) == 1:
        return association.qos[0]
    return "normal"


def qos_named(site: Site, name: str) -> Qos:
    return site.qos.get(name) or Qos(name=name)


def may_name_qos(site: Site, association: Association | None, name: str) -> bool:
    flags = qos_named(site, name).flags
    if "Relative" in flags and any(partition.qos == name for partition in site.partitions.values()):
        return False
    if not (site.enforces("qos") and association) or association.qos is None:
        return name in site.qos or not (site.qos and site.enforces("qos"))
    return name in association.qos


def admits_account(partition: PartitionReport, account: str) -> bool:
    """Where the lists cover sub-accounts, the poll has added those to them."""
    if partition.allowed_accounts:
        return account in partition.allowed_accounts
    return account not in partition.denied_accounts


def admits_qos(partition: PartitionReport, name: str) -> bool:
    return name in partition.allowed_qos if partition.allowed_qos else name not in partition.denied_qos


def admits_groups(partition: PartitionReport, person: Person) -> bool:
    return not partition.allowed_groups or not set(person.groups).isdisjoint(partition.allowed_groups)


def shut_out(partition: PartitionReport, person: Person, account: str, qos: str) -> list[Obstacle]:
    """By the partition's lists of groups, accounts and QOS."""
    admitted = {
        "groups": admits_groups(partition, person),
        "account": admits_account(partition, account),
        "qos": admits_qos(partition, qos),
    }
    return [Obstacle(rule, "partition", partition.name) for rule, is_admitted in admitted.items() if not is_admitted]


def qos_choices(site: Site, person: Person, account: str, partition: PartitionReport) -> list[str]:
    association = association_for(site, person, account, partition.name)
    own = association.qos if association and site.enforces("qos") else None
    names = list(site.qos) if own is None else own
    return [name for name in names if may_name_qos(site, association, name) and admits_qos(partition, name)]


def may_use(site: Site, person: Person, account: str, partition: PartitionReport) -> bool:
    """Whether the partition would take some job of theirs under that account."""
    association = association_for(site, person, account, partition.name)
    if partition.is_root_only or (site.enforces("associations") and not association):
        return False
    if not admits_account(partition, association.account if association else account):
        return False
    return not site.qos or bool(qos_choices(site, person, account, partition))
