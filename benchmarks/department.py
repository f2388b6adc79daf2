"""Times a class of 200 from acceptance to proof, and the reconciling of 5,000 people who have not changed.

Usage: .venv/bin/python -m benchmarks.department
"""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from benchmarks.first_path import Visitor
from benchmarks.timing import timed, wait_for
from portal.demo.mailbox import letters
from tests.fixtures.running_demo import RunningDemo

CLASS, PEOPLE = 200, 5000
BY_HAND = """
for name in $(seq -f "$1%g" "$2"); do useradd -m -K UID_MIN=55000 "$name"; gpasswd -a "$name" portal-users; done
sacctmgr -i add user "$(seq -s, -f "$1%g" "$2")" account=general
"""
# Far quicker than useradd, and all that reconciling looks at.
MANY = """
seq "$1" | awk '{print "old" $1 ":x:" 48000 + $1 ":100::/:/bin/bash"}' >>/etc/passwd
seq -f old%g "$1" | xargs -n 500 | tr ' ' , | xargs -I{} sacctmgr -i add user {} account=general
"""


def class_of_200(demo: RunningDemo) -> None:
    def invitations() -> dict[str, str] | None:
        mails = [mail for mail in letters(demo.data_dir / "demo-mail", CLASS + 50) if "invites you" in mail.subject]
        links = {mail.to.partition("@")[0]: next(w for w in mail.body.split() if "/apply/" in w) for mail in mails}
        return links if len(links) == CLASS else None

    def accept(name: str) -> None:
        Visitor(demo).post(links[name], name=name, login=name, accept_policy="on")

    professor, roster = Visitor(demo, "professor"), " ".join(f"pupil{n}@example.org" for n in range(CLASS))
    professor.post(f"{demo.url}/classes/new/", name="Sample class", text=roster, send=1)
    links = wait_for(invitations)
    began = time.monotonic()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(accept, links))
    accepted = time.monotonic() - began
    while f"{CLASS} ready" not in professor.get(f"{demo.url}/classes/1/"):
        time.sleep(1)
    proven = time.monotonic() - began
    bare = timed(lambda: demo.sandbox.run("root", "bash", "-c", BY_HAND, "bash", "bare", str(CLASS), timeout=300))
    print(
        f"{CLASS} students: all accepted after {accepted:.1f} s, all proven after {proven:.1f} s; "
        f"useradd, gpasswd and one sacctmgr take {bare:.1f} s ({proven / bare:.1f}x)"
    )


def unchanged_people(demo: RunningDemo) -> None:
    from accounts.models import User
    from clusters.access import drift, reconcile, specs
    from clusters.models import Grant, Login
    from clusters.ssh import SshShell
    from portal.demo.site import connect_sandbox

    demo.sandbox.up()
    cluster = connect_sandbox(demo.sandbox, is_new=False)
    for is_grown in (False, True):
        if is_grown:
            count = PEOPLE - cluster.logins.count()
            demo.sandbox.run("root", "bash", "-c", MANY, "bash", str(count), timeout=600)
            users = User.objects.bulk_create(
                User(username=f"old{n}", email=f"old{n}@example.org") for n in range(1, count + 1)
            )
            logins = Login.objects.bulk_create(
                Login(cluster=cluster, user=user, name=user.username, origin="linked", proof="directory", state="ready")
                for user in users
            )
            Grant.objects.bulk_create(Grant(login=login, account="general", state="proven") for login in logins)
            for login, spec in specs.unmet_specs(cluster).items():
                Login.objects.filter(pk=login.pk).update(applied=spec)
        for work in (reconcile.reconcile_access, drift.compare):
            with mock.patch.object(SshShell, "run", autospec=True, side_effect=SshShell.run) as run:
                seconds = timed(lambda work=work: work(cluster))  # type: ignore[misc]
            print(f"{cluster.logins.count()} people, {work.__name__}: {run.call_count} commands, {seconds:.1f} s")


def main() -> None:
    import django

    with tempfile.TemporaryDirectory() as data_dir:
        demo = RunningDemo(Path(data_dir))
        try:
            demo.start()
            try:
                class_of_200(demo)
            finally:
                demo.stop()
            os.environ.update(
                PORTAL_DATA_DIR=data_dir, PORTAL_LOG_LEVEL="ERROR", DJANGO_SETTINGS_MODULE="portal.settings"
            )
            django.setup()
            unchanged_people(demo)
        finally:
            demo.sandbox.wipe()


if __name__ == "__main__":
    main()
