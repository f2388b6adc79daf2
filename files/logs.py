"""Reads on in a file that grows, and notices when it has been truncated or rotated."""

import codecs
import re
import zlib
from dataclasses import dataclass, replace

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.connections import request_shell, shell_of
from clusters.shell import Command, CommandFailed, bash
from clusters.ssh.sftp import Cause, Refused
from files.paths import RemotePath
from jobs.detail.output import FORBIDDEN, MAX_READ_BYTES, MISSING, NOT_A_FILE, Chunk

MARKED_BYTES = 1024
CHARACTER_END = re.compile(rb"[\x80-\xbf]{0,3}")
# Everything is asked of the opened file, whose name may pass to another at any moment.
READ = """
[ -e "$1" ] || exit 3
[ -f "$1" ] || exit 4
exec 3<"$1" || exit 5
status=$(stat -L -c '%i %s' /dev/fd/3) || exit
size=${status#* }
start=${2:-$((size > $3 ? size - $3 : 0))}
echo "$status $start"
[ "$start" -ge "$size" ] || dd bs=64K iflag=skip_bytes,count_bytes skip="$start" count="$3" status=none <&3
"""


@dataclass(frozen=True)
class Reading:
    chunk: Chunk
    inode: int
    before: bytes
    """What comes just before the chunk."""
    is_restarted: bool = False

    def mark_at(self, offset: int) -> str:
        """Differs for another file of that name, and for one that was truncated and has grown past `offset` again."""
        passed = self.before + self.chunk.data[: offset - self.chunk.offset]
        return f"{self.inode:x}-{zlib.crc32(passed[-MARKED_BYTES:]):x}"

    @property
    def for_a_page(self) -> dict[str, str | int]:
        """In whole characters. The page sends `next` back as its offset, so the mark goes in that."""
        data, decoder = self.chunk.data, codecs.getincrementaldecoder("utf-8")("replace")
        decoder.decode(data[-3:])
        chunk = replace(self.chunk, data=data[: len(data) - len(decoder.getstate()[0])])
        offset = chunk.offset + chunk.settled
        return chunk.as_on_a_terminal | {"next": f"{offset}.{self.mark_at(offset)}"}


def read_log(place: RemotePath, offset: int | None, mark: str = "", limit: int = MAX_READ_BYTES) -> Reading:
    """Up to `limit` bytes from `offset`, or with None the last ones. From the start, if it is no longer that file."""
    reading = _read(place, offset, limit)
    if offset is not None and (reading.chunk.size < offset or mark not in ("", reading.mark_at(offset))):
        return replace(_read(place, 0, limit), is_restarted=True)
    return reading


def _read(place: RemotePath, offset: int | None, limit: int) -> Reading:
    lead = MARKED_BYTES if offset is None else min(offset, MARKED_BYTES)
    argv = bash(READ, place.path, "" if offset is None else str(offset - lead), str(lead + limit))
    with request_shell(place.login.cluster, shell_of(place.login)) as shell:
        result = shell.run(Command(argv, login_shell=False, max_bytes=2 * (lead + limit)))
    with place.explained():
        if result.status in (MISSING, FORBIDDEN):
            raise Refused(Cause.MISSING if result.status == MISSING else Cause.DENIED)
    if result.status == NOT_A_FILE:
        raise ValidationError(_("%(path)s is not a regular file.") % {"path": place})
    if result.status:
        raise CommandFailed(result.message)
    header, _newline, data = result.stdout.partition(b"\n")
    inode, size, start = map(int, header.split())
    if offset is None:
        lead = lead + len(CHARACTER_END.findall(data[lead : lead + 3])[0]) if start else 0
    size = max(size, start + len(data)) if data else size
    return Reading(Chunk(place.path, data[lead:], start + lead, size), inode, data[:lead])
