"""A limit or a rule of Slurm's that stands in a job's way, in plain words."""

from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from clusters.schedulers.slurm.policy import Obstacle
from clusters.schedulers.slurm.policy.accounting import ON_MINUTES, ON_SUBMITTED
from core.formats import duration
from jobs.composer.fields import show_memory

WHO = {"partition": "%s", "qos": _("The QOS %s"), "account": _("The account %s"), "association": _("The account %s")}
RULES = {
    "closed": _("%(who)s does not take your jobs."),
    "groups": _("%(who)s is only for groups that you are not in."),
    "account": _("%(who)s does not take your jobs under this account."),
    "qos": _("%(who)s does not take jobs of this QOS."),
    "feature": _("No node of %(who)s has the features that it asks for."),
    "no_gpus": _("%(who)s has no such GPUs."),
    "largest_node": _("No node of %(who)s is that large."),
    "does_not_fit": _("Even when empty, %(who)s cannot give all of this on the nodes asked for."),
    "reservation": _("%(who)s can be used only in a reservation."),
    "several_associations": _(
        "You have a separate association for %(who)s, so it cannot be listed with other partitions."
    ),
}
FOR_ONE_JOB = _("%(who)s allows at most %(quantity)s.")
FOR_ONE_NODE = _("%(who)s allows at most %(quantity)s on a node.")
FOR_ONE_PERSON = _("%(who)s allows one person at most %(quantity)s at a time.")
FOR_ONE_ACCOUNT = _("%(who)s allows one account at most %(quantity)s at a time.")
FOR_ALL = _("%(who)s allows all its jobs together at most %(quantity)s at a time.")
BUDGET = _("%(who)s has an allocation of %(quantity)s.")
SPENT_BUDGET = _("%(who)s has too little left of its allocation of %(quantity)s.")
HOURS = {
    "cpu": _("%s core-hours"),
    "mem": _("%s MiB-hours of memory"),
    "node": _("%s node-hours"),
    "gres/gpu": _("%s GPU-hours"),
    "billing": _("%s billing hours"),
}


def describe(obstacle: Obstacle) -> str:
    who = str(WHO[obstacle.source]) % obstacle.name
    if obstacle.rule in RULES:
        return str(RULES[obstacle.rule] % {"who": who})
    return str(_sentence(obstacle) % {"who": who, "quantity": _quantity(obstacle)})


def is_personal(obstacle: Obstacle) -> bool:
    """Only the person's own jobs count against it."""
    return obstacle.rule.endswith("PU") or obstacle.source == "association"


def _sentence(obstacle: Obstacle) -> str:
    rule = obstacle.rule
    if rule in ("GrpTRESMins", "GrpWall"):
        return str(SPENT_BUDGET if obstacle.passes else BUDGET)
    if obstacle.amount == "wall":
        return gettext("%(who)s allows a time limit of at most %(quantity)s.")
    if rule == "MinTRES":
        return gettext("%(who)s takes only jobs of at least %(quantity)s.")
    if rule == "MaxTRESPerNode" or obstacle.amount.endswith("_per_node"):
        return str(FOR_ONE_NODE)
    if rule in ("MaxTRES", "MaxTRESMins", "partition_limit"):
        return str(FOR_ONE_JOB)
    if is_personal(obstacle):
        return str(FOR_ONE_PERSON)
    return str(FOR_ONE_ACCOUNT if rule.endswith("PA") else FOR_ALL)


def _quantity(obstacle: Obstacle) -> str:
    resource, _colon, model = obstacle.amount.removesuffix("_per_node").partition(":")
    most, of_model = obstacle.most, f" ({model})" if model else ""
    if obstacle.rule in ON_MINUTES:
        return str(HOURS[resource] % f"{most / 60:.1f}".removesuffix(".0")) + of_model
    if obstacle.rule in ON_SUBMITTED:
        return ngettext("%d job in the queue", "%d jobs in the queue", most) % most
    if resource == "wall":
        return str(duration(most * 60))
    if resource == "mem":
        return gettext("%s of memory") % show_memory(most)
    counts = {
        "cpu": ngettext("%d core", "%d cores", most),
        "node": ngettext("%d node", "%d nodes", most),
        "gres/gpu": ngettext("%d GPU", "%d GPUs", most),
        "billing": ngettext("%d billing unit", "%d billing units", most),
        "jobs": ngettext("%d running job", "%d running jobs", most),
    }
    return counts[resource] % most + of_model
