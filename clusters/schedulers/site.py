"""How a site has set its scheduler up, as far as that changes what the portal may show or can do."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Privacy:
    """What the scheduler keeps from ordinary users."""

    jobs: bool = False
    usage: bool = False
    reservations: bool = False
    nodes: bool = False
    partitions: bool = False
    administrators: list[str] = field(default_factory=list)
    """It keeps nothing from these. Their names are in lower case, as are those below."""
    coordinators: dict[str, list[str]] = field(default_factory=dict)
    """For each, the accounts whose jobs it shows them."""
    blinds_operator: bool = False
    """The operator too is shown only a part of the queue."""


@dataclass(frozen=True)
class SiteSetting:
    """A setting whose value changes what the portal can do."""

    found: str
    """As the scheduler spells it."""
    effect: str
    """A key of clusters.setup.scheduler_settings.EFFECTS."""
    line: str
    """What would change it."""
    file: str = ""
    """Where that line goes. Without one, it is a command."""
