"""Times the composer's check on a sample site with 10 associations, and on the same site with 10,000.

Usage: .venv/bin/python -m benchmarks.associations
"""

import gc
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from benchmarks.pages import as_if_polled, fill, set_up
from clusters.schedulers.associations import Account, Association, Qos
from clusters.schedulers.values import CatalogReport

FEW, MANY = 10, 10_000
PEOPLE_IN_A_LAB, LABS_IN_A_DEPARTMENT = 10, 20
TURNS, ROUNDS = 9, 15
SHARED = {"GrpTRES": {"cpu": 1_000_000}, "GrpSubmit": {"jobs": 1_000_000}}
OWN = {"MaxWall": {"wall": 240}, "MaxTRES": {"cpu": 64}, "MaxJobs": {"jobs": 1000}}
SCRIPT = "#!/bin/bash\n#SBATCH -p batch -c 4 -t 10:00:00\n./simulate\n"


def catalog_of(size: int) -> CatalogReport:
    """The student has the same association at either size, under limits that count the whole queue."""
    labs = size // PEOPLE_IN_A_LAB
    accounts = [Account("general", "department0", SHARED)]
    accounts += [Account(f"department{n}", "root", SHARED) for n in range(labs // LABS_IN_A_DEPARTMENT + 1)]
    accounts += [Account(f"lab{n}", f"department{n // LABS_IN_A_DEPARTMENT}", SHARED) for n in range(labs)]
    places = [("student", "general"), *((f"person{n}", f"lab{n // PEOPLE_IN_A_LAB}") for n in range(size - 1))]
    associations = [Association(user, account, "", ["normal"], "normal", True, OWN) for user, account in places]
    return CatalogReport(associations=associations, accounts=accounts, qos=[Qos(name="normal")])


def ms(work: Callable[[], object]) -> float:
    """Of processor time, which other work on the machine does not add to. The check waits for nothing."""
    began = time.process_time()
    work()
    return (time.process_time() - began) * 1000


def measure() -> None:
    from django.test import Client

    from accounts.models import User
    from clusters.models import Cluster
    from clusters.snapshot import catalog

    client, times = Client(headers={"Host": "localhost"}), defaultdict[tuple[str, int], list[float]](list)
    client.force_login(User.objects.get(username="student"))
    check = partial(client.post, "/jobs/new/sample/edit/", {"script": SCRIPT, "action": "type", "target": ""})
    for _turn in range(TURNS):
        for size in (FEW, MANY):
            catalog.store(Cluster.objects.get(), catalog_of(size), [])
            gc.collect()  # In the portal, the catalog is read by another process.
            assert "a time limit of at most 4 h" in check().text
            times["A check", size] += [ms(check) for _round in range(ROUNDS)]
            as_if_polled()
            times["The first after a poll", size].append(ms(check))
    for what in ("A check", "The first after a poll"):
        few, many = (statistics.median(times[what, size]) for size in (FEW, MANY))
        print(f"{what}: {few:.1f} ms with {FEW} associations, {many:.1f} ms with {MANY:,}; {many / few:.2f}x")


def main() -> None:
    with tempfile.TemporaryDirectory() as data_dir:
        set_up(data_dir)
        fill(1)
        measure()


if __name__ == "__main__":
    main()
