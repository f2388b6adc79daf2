"""The form's view of one component's directives, in each scheduler's terms."""

from clusters.schedulers.scripts import Component
from jobs.composer.forms.base import DirectiveForm
from jobs.composer.forms.pbs import PbsForm
from jobs.composer.forms.slurm import SlurmForm
from jobs.composer.workbench import Workbench

FORMS: dict[str, type[DirectiveForm]] = {"slurm": SlurmForm, "pbs": PbsForm}


def form_for(bench: Workbench, component: Component) -> DirectiveForm:
    return FORMS[bench.dialect.name](bench, component)
