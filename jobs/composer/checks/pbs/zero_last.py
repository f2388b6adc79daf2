"""OpenPBS 22 and 23 start a chunk whose last amount is 0, such as ncpus=8:ngpus=0, in spite of a reservation to come.

Their check_avail_resources answers only for the last amount, and for 0 it answers that there is no end of room.
OpenPBS mended that after 23.06 (its pull request 2627).
"""

from clusters.models import Partition
from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.placement import OF_A_VNODE
from clusters.schedulers.pbs.script import chunks
from clusters.schedulers.scripts import Component
from jobs.composer.checks.pbs.request import SIZED, Request
from jobs.composer.checks.pbs.rooms import is_tag

VERSIONS = ("22.", "23.")
FIELDS = {resource: SIZED[units.AMOUNTS[resource][0]] for resource in sorted(OF_A_VNODE)}


def overlooks_reservations(request: Request, queue: Partition, version: str) -> list[bool]:
    """For each kind of chunk."""
    if not version.startswith(VERSIONS):
        return [False] * len(request.chunks)
    settled = request.settled(queue)
    written = _as_written(request, queue)
    return [_ends_with_zero(chunk, own) for chunk, own in zip(settled.chunks, written, strict=True)]


def _as_written(request: Request, queue: Partition) -> list[list[str]]:
    """Each chunk's resources. Where the script has no select, the server writes one in the alphabet's order."""
    if select := request.job.options.get("select"):
        return [[name for name, _value in chunk.resources] for chunk in chunks.split(select)[: len(request.chunks)]]
    if request.job.nodes is not None:
        return [[] for _chunk in request.chunks]
    for_job = queue.defaults.get("job", {})
    stated = (name for name in FIELDS if name in request.job.options or units.AMOUNTS[name][0] in for_job)
    return [list(stated)]


def _ends_with_zero(chunk: Component, written: list[str]) -> bool:
    """The server adds the defaults after what is written, and its own ncpus last."""
    site_resources = filter(None, (chunk.chunk_resources or "").lower().split(":"))
    if "ncpus" not in written or not all(map(is_tag, site_resources)):
        return False
    defaults = [name for name, field in FIELDS.items() if name not in written and getattr(chunk, field) is not None]
    last = [name for name in (*written, *defaults) if name in FIELDS][-1]
    return bool(getattr(chunk, FIELDS[last]) == 0)
