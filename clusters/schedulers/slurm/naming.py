"""What only the cluster knows of an output file's name. Each thing is asked for once, and only if a name needs it."""

from functools import cached_property

from clusters.schedulers.slurm.commands import Table, call
from clusters.schedulers.slurm.releases import is_at_least, version_of_commands
from clusters.shell import Shell

# An older release leaves these as they are written.
SINCE = {"b": (24, 11), "r": (25, 11)}


class Naming:
    """With no cluster to ask, a node has its host's name and the release is the newest."""

    def __init__(self, shell: Shell | None = None) -> None:
        self.shell = shell

    def host_of(self, node: str) -> str:
        return self._hosts.get(node, node).partition(".")[0] if node else ""

    def expands(self, letter: str) -> bool:
        return letter not in SINCE or not self._version or is_at_least(self._version, SINCE[letter])

    @cached_property
    def _hosts(self) -> dict[str, str]:
        if not self.shell:
            return {}
        table = Table("sinfo", ("NodeList", "NodeHost"))
        result = call(self.shell, "sinfo", "--all", "--Node", "--noheader", table.format_option)
        if "permission denied" in result.message.lower():
            return {}  # The site keeps its nodes from this person. The operator's poll names their output.
        return dict(table.read(result, lambda row: (row["NodeList"], row["NodeHost"])))

    @cached_property
    def _version(self) -> str:
        return version_of_commands(self.shell) if self.shell else ""
