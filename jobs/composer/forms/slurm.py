from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from jobs.composer.fields import MemoryField, choice, count, line
from jobs.composer.forms.base import DirectiveForm


class SlurmForm(DirectiveForm):
    cores_field = "cpus_per_task"
    main_fields = ("cpus_per_task", "memory_mib", "nodes", "tasks", "gpus_per_node", "gpu_type")
    more_fields = (
        *("account", "qos", "reservation", "tasks_per_node", "memory_per_cpu_mib", "gpus", "gpus_per_task"),
        *("node_list", "exclude", "constraint", "exclusive"),
    )
    output_fields = ("stdout", "stderr", "directory")

    partition = choice(_("Partition"), _("A group of nodes with its own limits."))
    account = choice(_("Account"), _("The Slurm account that the job is charged to, not your login."))
    qos = choice(_("QOS"), _("Quality of service: a set of limits and a priority."))
    reservation = choice(_("Reservation"), _("Nodes that staff have set aside, such as for a class."))
    nodes = count(_("Nodes"))
    tasks = count(_("Tasks"), _("A task is one process. Use more than one only for MPI."))
    tasks_per_node = count(_("Tasks per node"))
    cpus_per_task = count(_("Cores per task"))
    memory_mib = MemoryField(label=_("Memory per node"), required=False, help_text=_("Such as 8G."))
    memory_per_cpu_mib = MemoryField(label=_("Memory per core"), required=False)
    gpus_per_node = count(_("GPUs per node"))
    gpu_type = choice(_("GPU model"))
    gpus = count(_("Total GPUs"))
    gpus_per_task = count(_("GPUs per task"))
    constraint = line(
        _("Node features"), _("Join with & for all, or | for any."), widget=forms.TextInput({"list": "features"})
    )
    node_list = line(_("Only these nodes"))
    exclude = line(_("Exclude nodes"))
    exclusive = forms.BooleanField(label=_("Exclusive use of the nodes"), required=False)
    stdout = line(_("Output file"), _("%j is the job's id, and %x its name. Default: slurm-%j.out."))
    stderr = line(_("Error file"), _("Default: the output file."))
    directory = line(_("Working directory"), _("Default: the folder that the job is submitted from."))

    def offered(self) -> dict[str, tuple[Any, list[str]]]:
        context, component = self.context, self.component
        offer = context.offer_for(component)
        return super().offered() | {
            "account": (_("Default"), offer.accounts if offer else []),
            "qos": (_("Default"), context.qos_choices(component)),
            "reservation": (_("None"), context.reservation_choices(component)),
            "gpu_type": (_("Any"), sorted(offer.capacity.gpus) if offer else []),
        }
