"""Fuzzes each parser in a process of its own, one after another, and exits with 1 if a property failed.

Inputs are short, and guided by coverage. With --long, a piece of a seed is repeated thousands of times instead,
which shows what takes quadratic time. The shortest input for each finding is left in the folder that is printed.

Usage: .venv/bin/pip install atheris
       nice .venv/bin/python -m benchmarks.fuzz [TARGET...] [--long] [--seconds 30] [--runs 1000000] [--seed 1]
       .venv/bin/python -m benchmarks.fuzz TARGET --replay FILE
"""

import argparse
import multiprocessing
import os
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import atheris
import django
from django.core.management import call_command
from django.db import connection

if TYPE_CHECKING:
    from benchmarks.fuzz.targets import Target

MAX_MEMORY = 3 * 2**30
MAX_CPU_SECONDS = 2
SHORT_BYTES = 4096
STRETCHED_BYTES = 60_000
MARKS = [bytes([mark]) for mark in b" \t\n\r\"'\\#,:=+-.[](){}<>@%$0a\x1b"]


class TooSlow(BaseException):
    """Not an Exception, which a parser might catch."""


class Trial:
    """Goes on after a finding, so that one run shows them all."""

    def __init__(self, check: Callable[[bytes], object], folder: Path) -> None:
        self.check, self.folder = check, folder
        self.runs = multiprocessing.Value("q", 0, lock=False)

    def __call__(self, data: bytes) -> None:
        self.runs.value += 1
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
            self.check(data)
        except (Exception, TooSlow) as error:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            frames = traceback.extract_tb(error.__traceback__)
            place = [
                f
                for f in frames
                if re.search(r"/(accounts|clusters|jobs|portal|fuzz)/(?!.*(__main__|site-packages))", f[0])
            ]
            file = self.folder / f"{type(error).__name__}-{Path(place[-1].filename).stem}-{place[-1].lineno}"
            if not file.exists() or len(data) < file.stat().st_size:
                file.write_bytes(data)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def by_coverage(trial: Trial, seeds: list[bytes], options: argparse.Namespace) -> None:
    corpus = Path(tempfile.mkdtemp(dir=os.environ["PORTAL_DATA_DIR"]))
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    flags = {"max_total_time": options.seconds, "runs": options.runs, "seed": options.seed, "rss_limit_mb": 0}
    flags |= {"max_len": max(SHORT_BYTES, *map(len, seeds)), "artifact_prefix": f"{trial.folder}/"}
    atheris.Setup(["fuzz", str(corpus), *(f"-{name}={value}" for name, value in flags.items())], trial)
    atheris.Fuzz()


def by_stretching(trial: Trial, seeds: list[bytes], options: argparse.Namespace) -> None:
    chance, end = random.Random(options.seed), time.monotonic() + options.seconds
    for _run in range(options.runs):
        if time.monotonic() > end:
            return
        seed = chance.choice(seeds)
        at = chance.randrange(len(seed) + 1)
        piece = chance.choice([seed[at : at + chance.choice([1, 2, 4, 12, 40])], b""]) or chance.choice(MARKS)
        trial(seed[:at] + piece * (STRETCHED_BYTES // len(piece)) + chance.choice([b"", *MARKS]) + seed[at:])


def fuzz(name: str, target: "Target", folder: Path, options: argparse.Namespace) -> bool:
    def in_child() -> None:
        def interrupt(*_arguments: object) -> None:
            raise TooSlow

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        signal.signal(signal.SIGVTALRM, interrupt)
        (by_stretching if options.long else by_coverage)(trial, target.seeds, options)

    folder.mkdir()
    connection.close()
    trial, child = Trial(target.check, folder), multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    findings = sorted(file.name for file in folder.iterdir()) + ["(the fuzzer died)"] * bool(child.exitcode)
    print(f"{name:22} {trial.runs.value:9,} runs  {' '.join(findings) or 'ok'}", flush=True)
    return not findings


def load_targets(*, with_coverage: bool) -> dict[str, "Target"]:
    with (
        atheris.instrument_imports(include=["core", "accounts", "clusters", "jobs", "portal"])
        if with_coverage
        else nullcontext()
    ):
        django.setup()
        from benchmarks.fuzz.targets import targets
    call_command("migrate", verbosity=0)
    return targets()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="TARGET")
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replay", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data_dir:
        os.environ |= {"PORTAL_DATA_DIR": data_dir, "DJANGO_SETTINGS_MODULE": "portal.settings", "DATABASE_URL": ""}
        table = load_targets(with_coverage=not (options.long or options.replay))
        if not set(options.names) <= set(table) or (options.replay and len(options.names) != 1):
            parser.error(f"the targets are {', '.join(table)}")
        if options.replay:
            table[options.names[0]].check(options.replay.read_bytes())
            return 0
        folder = Path(tempfile.mkdtemp(prefix="fuzz-findings-"))
        print(f"Findings go in {folder}", flush=True)
        results = [fuzz(name, table[name], folder / name, options) for name in options.names or table]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
