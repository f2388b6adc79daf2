"""Splits the text of qstat -f into jobs. Its JSON is not used: one job named `nan` spoils that for everybody."""

import re
from collections.abc import Iterator

from clusters.schedulers.pbs.commands import Record
from clusters.shell import CommandFailed

HEADING = b"Job Id: "
WANTED = """
    Job_Name Job_Owner job_state substate queue Account_Name Hold_Types Execution_Time depend comment
    ctime etime stime mtime obittime run_count Exit_status Stageout_status exec_vnode Variable_List Submit_arguments
    Output_Path Error_Path Join_Path Keep_Files array_indices_submitted array_indices_remaining resources_used.walltime
    Resource_List.nice Resource_List.place project group_list
    max_run_subjobs array_state_count estimated.start_time Resource_List.mem resources_used.cput resources_used.mem
    Resource_List.select Resource_List.walltime Resource_List.nodect Resource_List.ncpus Resource_List.ngpus
"""
ATTRIBUTE = re.compile(rf"\n    ({'|'.join(map(re.escape, WANTED.split()))}) = (.*)")
# From release 20, each byte of a non-ASCII character is printed as a caret and that byte plus 64.
MANGLED = re.compile(rb"\^[\x02-\x34](?:\^[\xc0-\xff]){1,3}")


def split(listing: bytes, *, is_folded: bool) -> Iterator[tuple[str, Record]]:
    """Each id with its attributes. A value can imitate a later line, so the first of a name counts."""
    if not listing.strip():
        return
    if not (listing.startswith(HEADING) and listing.endswith(b"\n")):
        raise CommandFailed(f"qstat printed something that is not a whole list of jobs: {listing[:60]!r}")
    start = 0
    while start < len(listing):
        end = listing.find(b"\n\n" + HEADING, start) + 2
        end = end if end > start + 1 else len(listing)
        block = listing[start + len(HEADING) : end]
        if is_folded:
            block = block.replace(b"\n\t", b"")
        if not block.isascii():
            block = MANGLED.sub(_restore, block)
        text = block.decode(errors="replace").replace("\0", "")
        yield text[: text.find("\n")].strip(), dict(reversed(ATTRIBUTE.findall(text)))
        start = end


def _restore(character: re.Match[bytes]) -> bytes:
    return bytes((byte - 64) % 256 for byte in character[0][1::2])
