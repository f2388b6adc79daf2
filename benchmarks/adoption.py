"""Imports the site with history as it is, and again with 1,000 users, through the pages. It needs root.

Usage: .venv/bin/python -m benchmarks.adoption
"""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import django

from benchmarks.timing import timed
from clusters.ssh import SshShell
from portal.sandbox import Sandbox
from portal.sandbox.history.accounts import lines_of
from portal.sandbox.history.people import FIRST_UID, HEADCOUNT, LABORATORIES, Association, Person
from portal.sandbox.layout import Profile

MANY = 1000
PAGE = "/clusters/sandbox/import/"
Figures = dict[str, str]


def add_users(sandbox: Sandbox) -> None:
    numbers = range(HEADCOUNT, MANY)
    people = [Person(f"sample{n}", (Association(LABORATORIES[n % len(LABORATORIES)]),)) for n in numbers]
    passwd = "".join(
        f"{one.name}:x:{FIRST_UID + n}:{FIRST_UID + n}:Sample,,,,{one.address}:/:/bin/bash\n"
        for n, one in zip(numbers, people, strict=True)
    )
    dump = "\n".join(["Cluster - 'sandbox'", *(line for one in people for line in lines_of(one)), ""])
    for program, text in (("cat >>/etc/passwd", passwd), ("cat >more.cfg; sacctmgr -i load more.cfg", dump)):
        sandbox.run("root", "bash", "-ec", program, stdin=text, timeout=600).check_returncode()


def cost_of(work: Callable[[], object]) -> str:
    from django.db import connection

    counts = Counter[str]()

    def counted(kind: str, real: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            counts[kind] += 1
            return real(*args)

        return call

    with (
        mock.patch.object(SshShell, "run", counted("commands", SshShell.run)),
        connection.execute_wrapper(counted("queries", lambda execute, *args: execute(*args))),
    ):
        seconds = timed(work)
    return f"{counts['commands']} commands, {counts['queries']} queries, {seconds:.2f} s"


def measure(users: int) -> Figures:
    """Staff's steps are the same for any number of users: four forms, of which one invites them all."""
    from django.test import Client

    from accounts.models import Mail, User
    from adoption.importing import drafts, undoing
    from clusters.access import drift, reconcile
    from clusters.models import Cluster

    cluster, staff = Cluster.objects.get(), Client(headers={"Host": "localhost"})
    staff.force_login(User.objects.get(username="admin"))
    Mail.objects.all().delete()
    staff.post(PAGE, {"read": 1})
    figures = {"Reading the cluster": cost_of(lambda: drafts.read_cluster(cluster))}
    staff.get(f"{PAGE}people/")
    figures["The page of people"] = cost_of(lambda: staff.get(f"{PAGE}people/"))
    correction = {"step": "correct", "action": "supervisor", "value": "professor", "everyone": "on"}
    figures["A supervisor for everyone"] = cost_of(lambda: staff.post(f"{PAGE}people/", correction))
    version = drafts.plan_of(cluster.imports.get(state="draft")).version
    figures["Applying"] = cost_of(lambda: staff.post(f"{PAGE}preview/", {"version": version}))
    assert cluster.logins.count() == users
    figures["The access routine afterwards"] = cost_of(lambda: reconcile.reconcile_access(cluster))
    figures["The comparison afterwards"] = cost_of(lambda: drift.compare(cluster))
    figures["Looking for later arrivals"] = cost_of(lambda: drafts.read_cluster(cluster))
    batch = {"step": "invite", "size": MANY}
    figures["Inviting everyone"] = cost_of(lambda: staff.post("/clusters/sandbox/invitations/", batch))
    assert Mail.objects.count() == cluster.logins.exclude(user__email="").count()
    applied = undoing.last_import(cluster)
    figures["Undoing"] = cost_of(lambda: staff.post(f"{PAGE}undo/", {"import": applied and applied.pk}))
    assert not cluster.logins.exists()
    return figures


def connect(sandbox: Sandbox) -> None:
    from django.core.management import call_command

    from clusters.routines import run_if_due
    from portal.demo.site import connect_sandbox, describe_site

    call_command("migrate", verbosity=0)
    cluster = connect_sandbox(sandbox, is_new=True)
    describe_site()
    run_if_due(cluster.pk, "poll")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as data_dir,
        mock.patch.dict("os.environ", PORTAL_DATA_DIR=data_dir, DJANGO_SETTINGS_MODULE="portal.settings"),
    ):
        django.setup()
        logging.getLogger("core.background").disabled = True  # There is no Redis: this does the worker's part itself.
        sandbox = Sandbox(Path(data_dir))
        try:
            sandbox.up(profile=Profile.HISTORY)
            connect(sandbox)
            few = measure(HEADCOUNT)
            add_users(sandbox)
            many = measure(MANY)
        finally:
            sandbox.wipe()
    print(f"| Step | {HEADCOUNT} users | {MANY:,} users |")
    for step in few:
        print(f"| {step} | {few[step]} | {many[step]} |")


if __name__ == "__main__":
    main()
