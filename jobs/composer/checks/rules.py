"""What the composer asks of each scheduler's rules. They are applied to the snapshot, and run no command."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from clusters.schedulers.scripts import Reading
from clusters.snapshot.capacity import PartitionAccess
from jobs.composer.context import ComposerContext
from jobs.composer.forms.base import DirectiveForm
from jobs.models import Size

Patch = Callable[[str, int, dict[str, Any]], str]
"""Sets fields of one component of a script."""


@dataclass(frozen=True)
class Prospect:
    """Of a job of one named size."""

    is_allowed: bool
    is_at_limit: bool = False
    """It would wait for a limit of the person's, whatever is free."""
    room_in: PartitionAccess | None = None
    """The partition whose free nodes it could take. None if it would wait in any case."""
    starts_now: bool = False


class Rules(Protocol):
    form: type[DirectiveForm]

    def check(self, context: ComposerContext, script: str, reading: Reading, patch: Patch) -> None:
        """Adds to the reading's problems whatever stands in the job's way."""

    def landing(self, context: ComposerContext, reading: Reading) -> object | None:
        """For _landing.html: where the job would be routed. None if the scheduler does not route."""

    def prospect(
        self, context: ComposerContext, offer: PartitionAccess, size: Size, seconds: int | None
    ) -> Prospect: ...

    def could_start(self, context: ComposerContext, end: PartitionAccess, size: Size | None) -> bool:
        """Whether no limit keeps a short job of this size from starting there now. With no size, any job."""
