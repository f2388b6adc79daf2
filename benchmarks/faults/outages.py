"""The things that break. Each lasts for the given seconds, and is then mended as its owner would mend it."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from random import Random

import psutil
import redis

from benchmarks.installation import Installation, Machine
from benchmarks.timing import wait_for

Outage = Callable[[float], object]


class Outages:
    def __init__(self, site: Installation) -> None:
        self.site = site

    def by_target(self) -> list[dict[str, Outage]]:
        """Those of one target follow each other. Those of different targets overlap."""
        site = self.site
        portal = [
            {f"kill {part}": partial(self.kill, machine, part) for part in ("gateway", "web", "worker", "beat")}
            for machine in site.machines
        ]
        slurm = [
            {f"freeze {name}": partial(self.freeze_daemon, name), f"stop {name}": partial(self.stop_daemon, name)}
            for name in ("slurmctld", "slurmdbd")
        ]
        return [
            *portal,  # type: ignore[list-item]
            *slurm,  # type: ignore[list-item]
            {"empty Redis": self.empty_redis, "restart Redis": self.restart_redis},
            {"restart PostgreSQL": self.restart_postgresql} if site.postgresql else {"lock SQLite": self.lock_sqlite},
            {"cut every SSH connection": lambda _seconds: site.cut_ssh()},
            {"freeze mail": self.freeze_mail, "stop mail": self.stop_mail},
        ]

    def run(self, seed: int, until: threading.Event, *, rest: float, longest: float) -> Counter[str]:
        """Each happens at least once. Returns how often."""

        def plague(number: int, outages: dict[str, Outage]) -> list[str]:
            dice, done = Random(f"{seed}/{number}"), list[str]()
            while not until.is_set():
                for name in dice.sample(list(outages), len(outages)):
                    until.wait(dice.uniform(0, 2 * rest / len(outages)))
                    outages[name](dice.uniform(0.2, 1) ** 2 * longest)
                    done.append(name)
            return done

        targets = self.by_target()
        with ThreadPoolExecutor(len(targets)) as threads:
            return Counter(chain.from_iterable(threads.map(plague, range(len(targets)), targets)))

    def kill(self, machine: Machine, part: str, seconds: float) -> None:
        """`serve` starts it again."""
        _signal(wait_for(lambda: machine.part(part)), psutil.Process.kill)

    def empty_redis(self, seconds: float) -> None:
        def is_emptied() -> bool:
            with suppress(redis.ConnectionError), redis.Redis(unix_socket_path=str(self.site.redis_socket)) as server:
                return bool(server.flushall())
            return False

        wait_for(is_emptied)

    def restart_redis(self, seconds: float) -> None:
        if not (server := self.site.shared_redis):
            return self.kill(self.site.machines[0], "redis", seconds)
        server.process.kill()
        server.process.wait()
        time.sleep(seconds / 3)
        return server.start()

    def restart_postgresql(self, seconds: float) -> None:
        assert self.site.postgresql
        self.site.postgresql.crash()
        time.sleep(seconds / 3)
        self.site.postgresql.start()

    def lock_sqlite(self, seconds: float) -> None:
        """It has no server to restart. Every kill of a web process or a worker is a crash of it as well."""
        with closing(sqlite3.connect(self.site.folder / "machine0/portal.sqlite3", timeout=60)) as database:
            database.execute("BEGIN EXCLUSIVE")
            time.sleep(seconds)

    def freeze_daemon(self, name: str, seconds: float) -> None:
        _freeze(filter(None, [self.site.sandbox.processes.find(name)]), seconds)

    def stop_daemon(self, name: str, seconds: float) -> None:
        self.site.sandbox.stop(name)
        time.sleep(seconds)
        self.site.sandbox.start(name)

    def freeze_mail(self, seconds: float) -> None:
        _freeze([self.site.mail_server.process], seconds)

    def stop_mail(self, seconds: float) -> None:
        self.site.mail_server.stop()
        time.sleep(seconds)
        self.site.mail_server.start()


def _freeze(processes: Iterable[psutil.Process], seconds: float) -> None:
    frozen = list(processes)
    _signal(frozen, psutil.Process.suspend)
    time.sleep(seconds)
    _signal(frozen, psutil.Process.resume)


def _signal(processes: Iterable[psutil.Process], signal: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            signal(process)
