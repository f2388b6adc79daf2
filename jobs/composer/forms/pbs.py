from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

from clusters.schedulers.pbs.server import DIRECT_WRITE_SINCE, is_at_least
from jobs.composer.fields import MemoryField, choice, count, line
from jobs.composer.forms.base import DirectiveForm
from jobs.models import Size

RESOURCE = r"[A-Za-z][\w-]*=[\w./@+-]++"
KEEP = {"": _("When the job ends"), "oed": _("As it runs"), "oe": _("As it runs, in your home directory")}


def _matching(pattern: str, message: Any) -> list[RegexValidator]:
    return [RegexValidator(rf"(?a)\A(?:{pattern})\Z", message)]


def _options(label: Any, choices: dict[str, Any], help_text: Any = "") -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=choices, help_text=help_text)


class PbsForm(DirectiveForm):
    cores_field = "cpus_per_node"
    main_fields = ("cpus_per_node", "memory_mib", "gpus_per_node", "nodes", "tasks_per_node", "placement")
    more_fields = ("account", "project", "cpus_per_task", "node_list", "chunk_resources", "job_resources", "exclusive")
    output_fields = ("stdout", "stderr", "join", "keep")

    partition = choice(_("Queue"), _("Each queue has its own limits."))
    account = line(_("Account"))
    project = line(_("Project"))
    nodes = count(_("Chunks"), _("A chunk is a set of resources on one vnode (a node, or part of one)."))
    cpus_per_node = count(_("Cores per chunk"))
    memory_mib = MemoryField(label=_("Memory per chunk"), required=False, help_text=_("Such as 8G."))
    gpus_per_node = count(_("GPUs per chunk"))
    tasks_per_node = count(_("Tasks per chunk"), _("Only for MPI."))
    cpus_per_task = count(_("Threads per task"))
    placement = _options(
        _("Chunk placement"),
        {
            "": _("Default"),
            "free": _("Anywhere (free)"),
            "pack": _("On one host (pack)"),
            "scatter": _("One per host (scatter)"),
            "vscatter": _("One per vnode (vscatter)"),
        },
    )
    exclusive = forms.BooleanField(label=_("Exclusive use of the vnodes"), required=False)
    node_list = line(_("Host or vnode"), validators=_matching(r"[\w.\[\]-]+", _("Name one host, or one vnode.")))
    chunk_resources = line(
        _("Other chunk resources"),
        _("Such as model=v100:ib=True."),
        widget=forms.TextInput({"list": "features", "class": "mono"}),
        validators=_matching(rf"(?!.*\+){RESOURCE}(?::{RESOURCE})*", _("Write NAME=VALUE, with colons between.")),
    )
    job_resources = line(
        _("Other job resources"),
        _("Such as cput=10:00:00,seats=1."),
        validators=_matching(rf"{RESOURCE}[\w:]*(?:,{RESOURCE}[\w:]*)*", _("Write NAME=VALUE, with commas between.")),
    )
    stdout = line(_("Output file"), _("Default: NAME.oID. In a folder, such as logs/, it is named by the job's id."))
    stderr = line(_("Error file"), _("Default: NAME.eID."))
    join = _options(
        _("Send standard error"),
        {"": _("To the error file"), "oe": _("To the output file"), "eo": _("With all output, to the error file")},
    )
    keep = _options(
        _("Output is written"), KEEP, _("When output is written as the job runs, it is appended to an existing file.")
    )

    def choices(self) -> dict[str, list[tuple[str, str]]]:
        """Listing the fixed ones too lets the page add whatever else the script says."""
        is_direct = is_at_least(self.context.cluster.version, DIRECT_WRITE_SINCE)
        return super().choices() | {
            "keep": [(value, str(label)) for value, label in KEEP.items() if is_direct or value != "oed"]
        }

    def values(self) -> dict[str, Any]:
        asked, offer = vars(self.component), self.context.offer_for(self.component)
        asked = asked | {"partition": offer.name if offer else None}
        sizes = (name for name, size in self.context.sizes.items() if _fields_of(size).items() <= asked.items())
        values = super().values() | {"size": next(sizes, "")}
        return values | {
            "name": self.component.title or values["name"],
            **{name: "" for name in ("join", "keep") if values[name] == "n"},
        }

    def change(self, name: str, data: Any) -> dict[str, Any]:
        """A size only fills in the fields, since one select holds them all."""
        changes = super().change(name, data)
        if name != "size":
            return changes
        size = self.context.sizes.get(changes["size"] or "")
        return _fields_of(size) if size else dict.fromkeys(("gpus_per_node", "cpus_per_node", "memory_mib"))


def _fields_of(size: Size) -> dict[str, Any]:
    return {
        "partition": size.partition,
        "gpus_per_node": size.gpus or None,
        "cpus_per_node": size.cpus,
        "memory_mib": size.memory_mib,
    }
