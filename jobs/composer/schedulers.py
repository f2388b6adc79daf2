"""The composer's rules and form for each scheduler."""

from clusters.schedulers.scripts import Component
from jobs.composer.fit.rules import PbsRules
from jobs.composer.forms.base import DirectiveForm
from jobs.composer.rules import Rules
from jobs.composer.slurm_rules import SlurmRules
from jobs.composer.workbench import Workbench

RULES: dict[str, Rules] = {"slurm": SlurmRules(), "pbs": PbsRules()}


def rules_of(bench: Workbench) -> Rules:
    return RULES[bench.dialect.name]


def form_for(bench: Workbench, component: Component) -> DirectiveForm:
    return rules_of(bench).form(bench, component)
