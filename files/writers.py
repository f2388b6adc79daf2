"""What the portal knows of who may be writing to a file. `writers.sh` adds what the cluster knows, and judges."""

import shlex
from itertools import accumulate
from pathlib import Path

from clusters.schedulers.values import QUEUED_STATES
from files.paths import RemotePath
from jobs.models import Job

SIGNS = Path(__file__).with_name("writers.sh").read_text()
CLOCKS_DIFFER_BY_SECONDS = 5
# They travel in a command. One that is left out still shows as written while a job was running.
MAX_OUTPUT_CHARACTERS = 8000


def functions_for(place: RemotePath, vouched_until: int = 0) -> str:
    """Those of `writers.sh`, for writing that file, or files in that folder.

    The person has said that no job is writing to what was last changed before `vouched_until`, a Unix time.
    """
    running = Job.objects.filter(login=place.login, state__in=QUEUED_STATES, started_at__isnull=False)
    jobs = list(running.values_list("started_at", "stdout_path", "stderr_path"))
    starts = [int(start.timestamp()) - CLOCKS_DIFFER_BY_SECONDS for start, *_paths in jobs if start]
    since = max(min(starts), vouched_until) if starts else ""
    outputs = sorted(
        {path for _start, *paths in jobs for path in paths if path},
        key=lambda path: (not path.endswith(f"/{place.name}"), not path.startswith(place.path), path),
    )
    fitting = sum(total <= MAX_OUTPUT_CHARACTERS for total in accumulate(map(len, outputs)))
    return f"since={since}\noutputs=({shlex.join(outputs[:fitting])})\n{SIGNS}"
