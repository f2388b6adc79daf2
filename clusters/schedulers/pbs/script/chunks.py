"""The chunks that a script asks for: by select, by resources for the whole job, or in Torque's way."""

import re
from dataclasses import dataclass

from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.script.header import Header
from clusters.schedulers.scripts import MAX_COMPONENTS

CHUNK = re.compile(r"""(?>"[^"]*+"|'[^']*+'|[^+])++""")
PART = re.compile(r"""(?>"[^"]*+"|'[^']*+'|[^:])++""")
# qsub refuses these beside select. Without it, they describe the job's only chunk.
PER_CHUNK = ("ncpus", "ngpus", "mem", "vmem", "mpiprocs", "ompthreads", "arch", "host", "vnode", "naccelerators")
TORQUE_GPU_MODES = ("shared", "default", "exclusive_thread", "exclusive_process", "reseterr")


@dataclass
class Chunk:
    parts: list[str]
    """As they were written: perhaps a count, and then each NAME=VALUE."""

    def __str__(self) -> str:
        return ":".join(self.parts) or "1"

    @property
    def has_count(self) -> bool:
        return bool(self.parts) and "=" not in self.parts[0]

    @property
    def count(self) -> int | None:
        return units.or_none(units.read_count, self.parts[0]) if self.has_count else 1

    @property
    def resources(self) -> list[tuple[str, str]]:
        pairs = (part.partition("=") for part in self.parts[self.has_count :])
        return [(name.strip().lower(), value.strip()) for name, _, value in pairs]

    def get(self, name: str) -> str | None:
        return dict(self.resources).get(name)

    def set_count(self, count: int | None) -> None:
        self.parts[: self.has_count] = [str(count or 1)]

    def set(self, name: str, value: object) -> None:
        """In its old place, or at the end. None removes it."""
        names = ([None] if self.has_count else []) + [own for own, _value in self.resources]
        index = names.index(name) if name in names else len(self.parts)
        self.parts[index : index + 1] = [] if value is None else [f"{name}={value}"]


def split(select: str) -> list[Chunk]:
    return [Chunk(PART.findall(text)) for text in CHUNK.findall(select)[: MAX_COMPONENTS + 1]] or [Chunk([])]


def join(chunks: list[Chunk]) -> str:
    return "+".join(map(str, chunks))


def source(header: Header) -> str | None:
    """The resource that lists the chunks, if any does."""
    return next((key for key in ("select", "nodes", "procs") if header.get(key)), None)


def asked_for(header: Header) -> list[Chunk]:
    key = source(header)
    text = header.value(key or "") or ""
    if key == "select":
        return split(text)
    if key is None:
        return [Chunk([f"{name}={header.value(name)}" for name in PER_CHUNK if header.value(name)])]
    text = text.removesuffix("#excl").removesuffix("#shared")
    chunks = (
        [_from_torque(chunk) for chunk in split(text)] if key == "nodes" else [Chunk([text, "ncpus=1", "mpiprocs=1"])]
    )
    share_out(header, chunks)
    if each := units.or_none(units.read_memory, header.value("pmem")):
        for chunk in chunks:
            cores = units.or_none(units.read_count, chunk.get("ncpus")) or 1
            chunk.set("mem", chunk.get("mem") or units.write_memory(each * cores))
    return chunks


def share_out(header: Header, chunks: list[Chunk]) -> None:
    """Give each chunk its part of what is asked for the whole job, unless it has its own."""
    count = sum(chunk.count or 1 for chunk in chunks)
    for name in PER_CHUNK:
        if value := header.value(name):
            is_size = name.endswith("mem")
            if count > 1 and (total := units.or_none(units.read_memory if is_size else units.read_count, value)):
                value = (units.write_memory if is_size else str)(-(-total // count))
            for chunk in chunks:
                chunk.set(name, chunk.get(name) or value)


def _from_torque(node: Chunk) -> Chunk:
    """From such as 2:ppn=8:gpus=1:bigmem, where a host's name may stand for the count."""
    first = node.parts[0] if node.has_count else "1"
    chunk = Chunk([first] if first.isdigit() else ["1", f"host={first}"])
    for name, value in node.resources[:50]:
        if name == "ppn":
            chunk.set("ncpus", value)
            chunk.set("mpiprocs", value)
        elif name not in TORQUE_GPU_MODES:
            chunk.set("ngpus" if name == "gpus" else name, value or "True")
    return chunk
