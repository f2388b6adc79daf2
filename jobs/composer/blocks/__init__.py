"""Everything that the composer can generate."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from clusters.schedulers.scripts import Reading
from jobs.composer.blocks.base import Block
from jobs.composer.blocks.environments import Apptainer, Conda, Guix, Modules, Virtualenv
from jobs.composer.blocks.parallel import MachineFile, Mpi, Sweep
from jobs.composer.blocks.snippets import SiteSnippet
from jobs.composer.blocks.staging import Staging
from jobs.composer.context import ComposerContext
from jobs.tracking import exit_record


class ExitRecord(Block):
    name, title = "exit-record", _("Record how the job ends")
    description = _("This cluster keeps no history, so without it the portal may not learn the outcome.")

    def write(self, reading: Reading) -> str:
        return exit_record.writing(self.shell)


class WorkFolder(Block):
    name, title = "work-folder", _("Start in this folder")
    description = _("Otherwise PBS starts the job in your home directory.")

    def write(self, reading: Reading) -> str:
        return self.shell.enter_folder


def all_blocks(context: ComposerContext, data: Any = None) -> dict[str, Block]:
    """In the order in which they stand in a script."""
    blocks = [
        ExitRecord(context, data),
        *([WorkFolder(context, data)] if context.dialect.job_shell.enter_folder else []),
        *(kind(context, data) for kind in (Modules, Guix, Conda, Virtualenv, Sweep, MachineFile)),
        *(SiteSnippet(context, data, snippet) for snippet in context.snippets),
        *(kind(context, data) for kind in (Staging, Apptainer, Mpi)),
    ]
    return {block.name: block for block in blocks}
