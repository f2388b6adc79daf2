"""The composer's questions, put to Slurm's verdict."""

from clusters.schedulers.scripts import Reading
from clusters.snapshot.capacity import PartitionAccess
from jobs.composer.checks import limits
from jobs.composer.checks.rules import Prospect
from jobs.composer.context import ComposerContext
from jobs.composer.forms.base import DirectiveForm
from jobs.composer.forms.slurm import SlurmForm
from jobs.models import Size

FOR_NODES = ("no_room", "not_started")


class SlurmRules:
    form: type[DirectiveForm] = SlurmForm
    check = staticmethod(limits.check)

    def landing(self, context: ComposerContext, reading: Reading) -> None:
        return None

    def prospect(self, context: ComposerContext, offer: PartitionAccess, size: Size, seconds: int | None) -> Prospect:
        """By the account and QOS that do best."""
        is_allowed = False
        for verdict in context.verdicts_on(offer, size, seconds):
            if all(own.passes for own in verdict.obstacles):
                is_allowed = True
                if all(own.rule in FOR_NODES for own in verdict.obstacles):
                    return Prospect(is_allowed, room_in=offer)
        return Prospect(is_allowed, is_at_limit=is_allowed)

    def could_start(self, context: ComposerContext, end: PartitionAccess, size: Size | None) -> bool:
        return context.could_start(end, size)
