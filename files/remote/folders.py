"""One page of a folder, or of a search below it. Only that page is sent, and if possible only it is looked at."""

import errno
import fnmatch
import itertools
import os
import re
import signal
import stat
import time
from collections import deque
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

Found = Tuple[str, bool]
"""A path from the folder, and whether it is a folder."""

MAX_SECONDS = 60
DIGITS = re.compile("[0-9]+")


class Listing:
    def __init__(self, folder: str, request: Dict[str, Any]) -> None:
        self.folder, self.request = folder, request
        self.deadline = time.monotonic() + request["seconds"]
        self.hidden_count, self.is_whole, self.is_sorted = 0, True, True

    def page(self) -> Dict[str, Any]:
        source, size = self._matches(), self.request["page_size"]
        found = list(itertools.islice(source, self.request["most"]))
        self.is_whole = next(source, None) is None and self.is_whole
        start = (self.request["page"] - 1) * size
        if self.request["stays_within"]:
            start = min(start, max(len(found) - 1, 0) // size * size)
        rows = [self._row(name) for name, _is_folder in self._sorted(found)[start : start + size]]
        facts = {name: getattr(self, name) for name in ("hidden_count", "is_whole", "is_sorted")}
        return dict(facts, rows=[row for row in rows if row], start=start, total=len(found))

    def _matches(self) -> Iterator[Found]:
        """The nearest first. Links are not followed, so a loop of them is harmless."""
        is_match, waiting = _matcher(self.request["q"]), deque([""])
        while waiting:
            above = waiting.popleft()
            for entry in self._entries(above):
                if above and time.monotonic() > self.deadline:
                    self.is_whole = False
                    return
                if entry.name.startswith(".") and not self.request["hidden"]:
                    self.hidden_count += not above
                    continue
                is_folder = entry.is_dir(follow_symlinks=False)
                if is_folder and self.request["below"]:
                    waiting.append(above + entry.name + "/")
                if is_match(entry.name) and (is_folder or not self.request["only_folders"] or _leads_to_folder(entry)):
                    yield above + entry.name, is_folder

    def _entries(self, above: str) -> Iterator["os.DirEntry[str]"]:
        try:
            # A folder that can be read but not entered would be listed as empty. Looking inside it is refused.
            yield from os.scandir(os.path.join(self.folder, above, "."))
        except OSError:
            if not above:
                raise

    def _sorted(self, found: List[Found]) -> List[Found]:
        key, is_reversed = self.request["sort"].lstrip("-"), self.request["sort"].startswith("-")
        found.sort(key=lambda each: (not (key or each[1]), _natural(each[0]), each[0]))
        if key not in ("size", "modified"):
            return found[::-1] if is_reversed else found
        values = {}
        for name, _is_folder in found:
            if time.monotonic() > self.deadline:
                self.is_sorted = False
                return found
            facts = self._facts(name)
            if facts and (key == "modified" or stat.S_ISREG(facts.st_mode)):
                values[name] = facts.st_size if key == "size" else facts.st_mtime_ns
        known = sorted((each for each in found if each[0] in values), key=lambda e: values[e[0]], reverse=is_reversed)
        return known + [each for each in found if each[0] not in values]

    def _facts(self, name: str) -> Optional[os.stat_result]:
        try:
            return os.lstat(os.path.join(self.folder, name))
        except OSError:
            return None

    def _row(self, name: str) -> Optional[List[Any]]:
        facts = self._facts(name)
        return facts and _described(name, facts)


def look_at(request: Dict[str, Any]) -> Dict[str, Any]:
    signal.alarm(MAX_SECONDS)  # Nobody waits that long, and on an old Python some patterns take for ever.
    home = os.environ["HOME"]
    path = "/" + os.path.normpath(os.path.join(home, request["path"])).lstrip("/")
    answer: Dict[str, Any] = {"home": home}
    try:
        facts = os.stat(path)
        if stat.S_ISDIR(facts.st_mode):
            return dict(answer, listing=Listing(path, request).page())
        return dict(answer, entry=_described(path, facts))
    except OSError as error:
        return dict(answer, error=errno.errorcode.get(error.errno or 0, ""))


def _described(name: str, facts: os.stat_result) -> List[Any]:
    return [name, facts.st_mode, facts.st_size, int(facts.st_mtime)]


def _leads_to_folder(entry: "os.DirEntry[str]") -> bool:
    return entry.is_symlink() and os.path.isdir(entry.path)


def _folded(name: str) -> str:
    """Python 3.6 may take every name for ASCII, whatever it is."""
    return os.fsencode(name).decode("utf-8", "surrogateescape").casefold()


def _natural(name: str) -> str:
    """run2 comes before run10."""
    return DIGITS.sub(lambda digits: digits.group().zfill(20), _folded(name))


def _matcher(words: str) -> Callable[[str], bool]:
    """A part of the name, or a shell's pattern for all of it."""
    words = _folded(words)
    pattern = re.compile(fnmatch.translate(words))
    return lambda name: not words or words in _folded(name) or bool(pattern.match(_folded(name)))
