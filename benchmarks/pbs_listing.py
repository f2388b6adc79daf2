"""Reads qstat -f listings of two sizes, made by repeating a real server's recorded jobs under new ids and times.

Usage: .venv/bin/python -m benchmarks.pbs_listing
"""

import json
import multiprocessing
import re
import resource
import time
from pathlib import Path

from clusters.schedulers.pbs import job_records, reports

RECORDINGS = Path(__file__).parent.parent / "tests/recordings/pbs"
SIZES = (10_000, 100_000)


def listing_of(count: int, *, is_folded: bool) -> bytes:
    files = ("states_R_text.txt", "states_Q_user_limit_text.txt", "states_H_text.txt")
    jobs = [b"Job" + (RECORDINGS / name).read_bytes().partition(b"\nJob")[2].partition(b"\n\n")[0] for name in files]
    jobs = jobs if is_folded else [job.replace(b"\n\t", b"") for job in jobs]
    listing = bytearray()
    for number in range(count):
        job = re.sub(rb"Id: \d+", b"Id: %d" % number, jobs[number % len(jobs)], count=1)
        clock = b"%02d:%02d:%02d" % (number // 3600 % 24, number // 60 % 60, number % 60)
        listing += re.sub(rb"\d\d:\d\d:\d\d(?= 20)", clock, job) + b"\n\n"
    return bytes(listing)


def measure(count: int, is_folded: bool) -> tuple[float, float, float]:
    """Seconds, seconds for json.loads of the same attributes, and the process's peak memory in MB."""
    listing = listing_of(count, is_folded=is_folded)
    began = time.perf_counter()
    found = [reports.of_job(*job) for job in job_records.split(listing, is_folded=is_folded)]
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    assert len(found) == count

    blocks = listing.replace(b"\n\t", b"").decode().split("\n\n")
    as_json = json.dumps([dict(re.findall(r"    (\S+) = (.*)", block)) for block in blocks])
    began = time.perf_counter()
    json.loads(as_json)
    return seconds, time.perf_counter() - began, peak


def main() -> None:
    for is_folded in (False, True):
        with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
            results = [pool.apply(measure, (count, is_folded)) for count in SIZES]
        for count, (seconds, baseline, peak) in zip(SIZES, results, strict=True):
            print(
                f"{count} jobs, {'folded' if is_folded else 'unfolded'}: {seconds:.2f} s, "
                f"{seconds / baseline:.1f}x json.loads, {seconds / results[0][0]:.1f}x the smallest; peak {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
