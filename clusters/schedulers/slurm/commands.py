"""How Slurm's tools are called, and how their tables are read."""

import secrets
from collections.abc import Callable, Sequence
from typing import TypeVar

from clusters.shell import Command, CommandFailed, Result, Shell

T = TypeVar("T")

# Set in someone's .bashrc, these would hide jobs from a listing or override a script's directives.
OPTION_VARIABLES = ("SBATCH_", "SQUEUE_", "SINFO_", "SACCT_", "SCANCEL_", "SCONTROL_")
# Times as epoch seconds, and array ranges at full length.
FORMATS = {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"}


def call(shell: Shell, *argv: str) -> Result:
    return shell.run(Command(argv, env=FORMATS, unset_prefixes=OPTION_VARIABLES))


def output_of(tool: str, result: Result) -> str:
    """A tool that could not reach its daemon may say so and still exit 0, with an empty listing."""
    if result.status or (not result.stdout and "error" in result.message.lower()):
        raise CommandFailed(result.message or result.text.strip() or f"{tool} exited with status {result.status}.")
    return result.text


def sacctmgr_rows(shell: Shell, query: Sequence[str], columns: Sequence[str]) -> list[list[str]]:
    result = call(shell, "sacctmgr", "--noheader", "--parsable2", "show", *query, f"format={','.join(columns)}")
    rows = [line.split("|") for line in output_of("sacctmgr", result).splitlines()]
    if odd := next((row for row in rows if len(row) != len(columns)), None):
        raise CommandFailed(f"sacctmgr printed a line that the portal cannot read: {'|'.join(odd)!r}")
    return rows


class Table:
    """Columns that each end in a random delimiter, since a job's name may hold any other, newlines too."""

    def __init__(self, tool: str, columns: Sequence[str]) -> None:
        self.tool = tool
        self.columns = columns
        self.delimiter = f"~{secrets.token_hex(5)}~"

    @property
    def format_option(self) -> str:
        return "--Format=" + ",".join(f"{column}:{self.delimiter}" for column in self.columns)

    def read(self, result: Result, parse: Callable[[dict[str, str]], T]) -> list[T]:
        *cells, rest = output_of(self.tool, result).split(self.delimiter)
        width = len(self.columns)
        # Every row but the first begins with the line end of the one before.
        if rest.strip() or len(cells) % width or not all(cell.startswith("\n") for cell in cells[width::width]):
            raise CommandFailed(f"{self.tool} did not print the {width} fields that were asked for.")
        cells[::width] = [cell.strip() for cell in cells[::width]]
        try:
            return [
                parse(dict(zip(self.columns, cells[start : start + width], strict=True)))
                for start in range(0, len(cells), width)
            ]
        except ValueError as error:
            raise CommandFailed(f"{self.tool} printed a value that the portal cannot read: {error}") from error
