"""How Slurm's tools are called, and how their tables are read."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from clusters.shell import Command, CommandFailed, Result, Shell
from core import lossless

T = TypeVar("T")

# Set in someone's .bashrc, these would hide jobs from a listing or send a command to another cluster.
OPTION_VARIABLES = ("SBATCH_", "SQUEUE_", "SINFO_", "SACCT_", "SCANCEL_", "SCONTROL_", "SLURM_CLUSTERS")
# Times as epoch seconds, and array ranges at full length.
FORMATS = {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"}
PIECE = 2**18


def call(shell: Shell, *argv: str) -> Result:
    return shell.run(Command(argv, env=FORMATS, unset_prefixes=OPTION_VARIABLES))


def output_of(tool: str, result: Result) -> str:
    _require_success(tool, result)
    return result.text


def _require_success(tool: str, result: Result) -> None:
    """A tool that could not reach its daemon may say so and still exit 0, with an empty listing."""
    if result.status or (not result.stdout and "error" in result.message.lower()):
        raise CommandFailed(result.message or result.text.strip() or f"{tool} exited with status {result.status}.")


def sacctmgr_rows(shell: Shell, query: Sequence[str], columns: Sequence[str]) -> list[list[str]]:
    result = call(shell, "sacctmgr", "--noheader", "--parsable2", "show", *query, f"format={','.join(columns)}")
    rows = [line.split("|") for line in output_of("sacctmgr", result).splitlines()]
    if odd := next((row for row in rows if len(row) != len(columns)), None):
        raise CommandFailed(f"sacctmgr printed a line that the portal cannot read: {'|'.join(odd)!r}")
    return rows


def _text_of(output: bytes) -> str:
    """A folder's name may be in any encoding, and must lead back to the same bytes."""
    text = output.decode(errors="replace")
    return lossless.to_text(output) if "\ufffd" in text or lossless.has_stand_ins(text) else text


def readable(cell: str) -> str:
    """For a cell that is only shown, such as a name."""
    return lossless.to_bytes(cell).decode(errors="replace") if lossless.has_stand_ins(cell) else cell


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
        try:
            return [parse(row) for row in self.each(result)]
        except ValueError as error:
            raise CommandFailed(f"{self.tool} printed a value that the portal cannot read: {error}") from error

    def each(self, result: Result) -> Iterator[dict[str, str]]:
        _require_success(self.tool, result)
        return (dict(zip(self.columns, row, strict=True)) for row in self._rows(result.stdout))

    def _rows(self, output: bytes) -> Iterator[list[str]]:
        """Split a piece at a time: all the cells of a long queue would take more memory than its reports."""
        width, cells, position, rest = len(self.columns), list[str](), 0, ""
        misshapen = CommandFailed(f"{self.tool} did not print the {width} fields that were asked for.")
        while position < len(output):
            end = output.find(self.delimiter.encode(), position + PIECE)
            end = len(output) if end < 0 else end + len(self.delimiter)
            # Every row but the first begins with the line end of the one before.
            text = ("" if position else "\n") + _text_of(output[position:end])
            *more, rest = text.split(self.delimiter)
            # Most cells repeat, as owners and states do, and can be one string.
            shared: dict[str, str] = {}
            cells += [shared.setdefault(cell, cell) for cell in more]
            position = end
            whole = len(cells) - len(cells) % width
            for start in range(0, whole, width):
                if not cells[start].startswith("\n"):
                    raise misshapen
                yield [cells[start].strip(), *cells[start + 1 : start + width]]
            del cells[:whole]
        if cells or rest.strip():
            raise misshapen
