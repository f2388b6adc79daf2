"""What each of a site's settings means for the portal."""

from django.utils.translation import gettext_lazy as _

# The portal cannot do its work under these, unless it has one login for everyone.
FAULTS = ("blind", "blind_to_accounting")

EFFECTS = {
    "blind": _("The operator cannot see the whole cluster, so the queue is not read and no job is followed."),
    "blind_to_accounting": _("The operator cannot read other people's finished jobs or associations."),
    "private_jobs": _("People see and count only their own jobs, and those of the people whom they supervise."),
    "private_usage": _("A coordinator sees the usage of the project's members only."),
    "private_reservations": _(
        "Maintenance reservations are announced to staff only. Write an announcement for the rest."
    ),
    "private_nodes": _("The nodes, and what is free on them, are shown to staff only."),
    "private_partitions": _("People are shown only the partitions that they may use."),
    "no_accounting": _(
        "There are no accounts and no history. Outcomes come from exit records, and only the lock on a closed "
        "account keeps its owner out."
    ),
    "no_associations": _(
        "A job may name any account, so an account restricts no partition. The scheduler cannot refuse one person, so "
        "only the lock on a closed account keeps its owner out."
    ),
    "no_limits": _("Limits are not enforced. Closing an account removes its associations, once they have no jobs."),
    "no_qos": _("A job may name any QOS, and so gets round the limits that a QOS overrides."),
    "qos_beats_block": _(
        "With another limit on submitted jobs, it overrides a block. Closing the account of someone who may use both "
        "removes their associations, once they have no jobs."
    ),
    "late_refusal": _("A job that its partition will never run is accepted, and stays pending for ever."),
    "submit_rules": _(
        "The site's own rules may change or refuse a job. The composer learns of that only by a dry run."
    ),
    "no_requeue": _("A job can be requeued only if its script asks for that."),
    "hidden_cloud": _("Cloud nodes that are off are not listed, so the portal asks for them by name."),
    "untracked_gpus": _("Accounting records no GPUs, so no limit of an account or a QOS can count them."),
    "no_consumption": _("The CPU time and memory that a job used are not recorded, so its efficiency is not shown."),
    "no_scripts": _("The script of a job from a shell is not kept, so running it again depends on its file."),
    "cannot_drain": _("Staff cannot drain or resume a node from the portal."),
    "no_history": _("A job is forgotten as it ends. Its outcome is known only from an exit record."),
    "no_scheduling": _("Jobs are accepted, and none is started."),
    "idle_list": _("The queue's list of users has no effect, so leaving a project does not shut anyone out of it."),
    "old_limits": _("PBS refuses max_queued beside it, so only the lock on a closed account keeps its owner out."),
}
