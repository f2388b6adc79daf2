"""The words in which each scheduler's own guides differ. Slurm's are the default."""

from dataclasses import dataclass

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _


@dataclass(frozen=True)
class Terms:
    partition: Promise = _("Partition")
    partitions: Promise = _("Partitions")
    any_partition: Promise = _("Any partition")
    about_partitions: Promise = _(
        "A partition is a group of nodes with its own limits, also called a queue. Every job runs in one."
    )
    component: Promise = _("Component")
    about_components: Promise = _(
        "A heterogeneous job has several components, each with its own partition and resources."
    )
    add_component: Promise = _("Add a component")
    remove_component: Promise = _("Remove this component")
    check: Promise = _("Check with the scheduler")
    get_shell: Promise = _("Start an interactive job")
    about_attaching: Promise | None = None
    no_output_yet: Promise = _("Nothing yet. Output appears here as the job writes it.")
    access_setup: Promise = _("Create the Slurm accounts, and let the portal add people to them.")
    shows_features: bool = True
    """Whether a node's features are few enough, and of enough use, for the table of nodes."""


OWN_TERMS = {
    "pbs": Terms(
        partition=_("Queue"),
        partitions=_("Queues"),
        any_partition=_("Any queue"),
        about_partitions=_(
            "A queue holds jobs under its own limits. A routing queue passes each job to the first of its "
            "destinations that accepts it."
        ),
        component=_("Chunk"),
        about_components=_("A chunk is a set of resources on one node. A job can have several kinds of chunk."),
        add_component=_("Add a kind of chunk"),
        remove_component=_("Remove this kind of chunk"),
        check=_("Check on the cluster"),
        get_shell=_("Show the qsub command"),
        about_attaching=_(
            "This needs SSH from the login node to the job's node, which not every site allows. "
            "The shell counts towards the job and ends with it, but it does not have the job's variables."
        ),
        no_output_yet=_(
            "Nothing yet. Output appears here as the job writes it, or when the job ends if the site has not marked "
            "its folder as shared ($usecp)."
        ),
        access_setup=_(
            "Let the portal see every job and manage the queues' lists. A list shuts out whoever is not on it."
        ),
        shows_features=False,
    )
}


def terms_of(scheduler: str) -> Terms:
    return OWN_TERMS.get(scheduler) or Terms()
