"""The composer's rules and form for each scheduler."""

from clusters.schedulers.scripts import Component
from jobs.composer.checks.pbs.rules import PbsRules
from jobs.composer.checks.rules import Rules
from jobs.composer.checks.slurm_rules import SlurmRules
from jobs.composer.context import ComposerContext
from jobs.composer.forms.base import DirectiveForm

RULES: dict[str, Rules] = {"slurm": SlurmRules(), "pbs": PbsRules()}


def rules_of(context: ComposerContext) -> Rules:
    return RULES[context.dialect.name]


def form_for(context: ComposerContext, component: Component) -> DirectiveForm:
    return rules_of(context).form(context, component)
