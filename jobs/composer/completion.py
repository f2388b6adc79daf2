"""The words that the editor offers in a job script: directives, and the names that this person may use in them."""

from collections.abc import Iterable
from typing import Any

from clusters.models import Catalog
from clusters.schedulers.pbs.script import validation
from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm.script.options import Takes, table_for
from clusters.snapshot.capacity import PartitionAccess
from jobs.composer.checks.schedulers import rules_of
from jobs.composer.context import ComposerContext

Rule = dict[str, Any]
"""A JavaScript pattern for a line up to the caret, whose last group is the word begun, and what that may become."""

# The form's field for each of the usual options. Its label explains the option, which is listed before the others.
SLURM_FIELDS = {
    "--job-name=": "name",
    "--partition=": "partition",
    "--time=": "time_seconds",
    "--account=": "account",
    "--qos=": "qos",
    "--nodes=": "nodes",
    "--ntasks=": "tasks",
    "--ntasks-per-node=": "tasks_per_node",
    "--cpus-per-task=": "cpus_per_task",
    "--mem=": "memory_mib",
    "--mem-per-cpu=": "memory_per_cpu_mib",
    "--gres=": "gpus_per_node",
    "--gpus=": "gpus",
    "--constraint=": "constraint",
    "--array=": "array",
    "--output=": "stdout",
    "--error=": "stderr",
}
# sbatch takes these, but they are of no use in a script.
SLURM_NOT_FOR_SCRIPTS = ("autocomplete", "help", "usage", "version", "wrap", "test-only", "parsable")
PBS_FIELDS = {
    "-N ": "name",
    "-q ": "partition",
    "-l walltime=": "time_seconds",
    "-l select=": "nodes",
    "-l place=": "placement",
    "-A ": "account",
    "-P ": "project",
    "-J ": "array",
    "-o ": "stdout",
    "-e ": "stderr",
    "-j ": "join",
    "-k ": "keep",
}
PBS_OTHERS = ("-l ", "-m ", "-M ", "-r ", "-S ", "-v ", "-V", "-W depend=")


def rules(context: ComposerContext) -> list[Rule]:
    """The first whose pattern matches applies."""
    marker = context.dialect.marker
    modules = Catalog.objects.filter(cluster=context.cluster).values_list("modules", flat=True).first() or []
    own = {"slurm": _for_slurm, "pbs": _for_pbs}[context.dialect.name](context)
    return [
        _rule(rf"^(#[{marker[1:]}]+)$", [f"{marker} "]),
        *own,
        _rule(r"^[^#]*\b(?:module\s+(?:load|add|unload|swap|switch)|ml)\s+(?:[^\s;&|#]+\s+)*([^\s;&|#]*)$", modules),
    ]


def _for_slurm(context: ComposerContext) -> list[Rule]:
    offers = _offers(context)
    asked = [Component(partition=offer.name, account=account) for offer in offers for account in offer.accounts]
    gpu_types = {gpu_type for offer in offers for gpu_type in offer.capacity.gpus if gpu_type}
    options = [
        f"--{option.name}=" if option.takes is Takes.VALUE else f"--{option.name}"
        for option in table_for(context.flavour).by_name.values()
        if option.name not in SLURM_NOT_FOR_SCRIPTS
    ]

    def value_of(option: str, words: Iterable[str]) -> Rule:
        return _rule(rf"""^#SBATCH[^#]*\s(?:{option})(?:\S*[,&|"'])?([^\s,&|"']*)$""", words)

    return [
        value_of("--partition[= ]|-p +", [offer.name for offer in offers]),
        value_of("--account[= ]|-A +", [account for offer in offers for account in offer.accounts]),
        value_of("--qos[= ]|-q +", [qos for own in asked for qos in context.qos_choices(own)]),
        value_of("--reservation[= ]", [name for own in asked for name in context.reservation_choices(own)]),
        value_of("--constraint[= ]|-C +", context.features),
        value_of("--gres[= ]", [f"gpu:{gpu_type}:1" for gpu_type in gpu_types]),
        value_of(r"--gpus(?:-per-\w+)?[= ]|-G +", [f"{gpu_type}:1" for gpu_type in gpu_types]),
        _rule(r"^#YBATCH\s+-r\s+(\S*)$", context.sizes),
        _rule(r"^#SBATCH(?:\s+|\s[^#]*\s(?=-))(-[\w-]*|)$", options, _labels(context, SLURM_FIELDS)),
    ]


def _for_pbs(context: ComposerContext) -> list[Rule]:
    resources = validation.BUILT_IN | dict(context.flavour.resources or {"ngpus": True})
    of_chunks = [f"{name}=" for name, is_of_chunk in resources.items() if is_of_chunk]
    of_jobs = [f"{name}=" for name, is_of_chunk in resources.items() if not is_of_chunk]
    return [
        _rule(r"^#PBS[^#]*\s-q +(\S*)$", [offer.name for offer in _offers(context)]),
        _rule(r"^#PBS[^#]*\bselect=[^\s,]*:([^\s,:+]*)$", [*of_chunks, *context.features]),
        _rule(r"^#PBS[^#]*\s-l +(?:\S*,)?(\w*)$", of_jobs),
        _rule(r"^#PBS(?:\s+|\s[^#]*\s(?=-))(-\w?|)$", [*PBS_FIELDS, *PBS_OTHERS], _labels(context, PBS_FIELDS)),
    ]


def _offers(context: ComposerContext) -> list[PartitionAccess]:
    """Staff write the site's templates, even if they can run nothing themselves."""
    if context.login.user.is_staff and not context.open_offers:
        return list(context.offers.values())
    return context.open_offers


def _labels(context: ComposerContext, field_names: dict[str, str]) -> dict[str, str]:
    fields = rules_of(context).form.base_fields
    return {option: str(fields[name].label) for option, name in field_names.items()}


def _rule(pattern: str, words: Iterable[str], labels: dict[str, str] | None = None) -> Rule:
    options: list[dict[str, object]] = []
    for word in sorted(set(words)):
        if labels and word in labels:
            options.append({"label": word, "detail": labels[word], "boost": 1})
        else:
            options.append({"label": word})
    return {"pattern": pattern, "options": options}
