"""Offboarding with the real helper, of people who never signed in. Root moves its own record back to pass the days."""

import json
import subprocess
import uuid
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from smtplib import SMTPRecipientsRefused
from unittest import mock

import pytest
from django.core import mail
from django.utils import timezone

from accounts.approvals import lifecycle
from accounts.mail.outbox import send_due_mail
from accounts.models import AuditEvent, Project, User
from adoption.models import HomeCopy, SchedulerRoles
from adoption.offboarding import homes, leaving
from adoption.offboarding.preview import Preview
from clusters import connections
from clusters.access import unlinking
from clusters.models import ImportedLogin, Login
from tests.integration.conftest import new_name

pytestmark = pytest.mark.several_users

FILL_HOME = r"""
mkdir -p thesis/sealed .ssh data/.gnupg mounted
echo results >thesis/résumé$'\n'1.txt; ln thesis/résumé* thesis/again
echo ro >thesis/sealed/file; chmod 500 thesis/sealed
printf '#!/bin/sh\n' >tool; chmod 6755 tool; truncate -s 1G sparse; echo dash >./--help
ln -s /etc/shadow shadow; ln -s "$1" theirs; mkfifo pipe; echo no >shut; chmod 0 shut
ssh-keygen -q -t ed25519 -N '' -f .ssh/id; cp .ssh/id.pub .ssh/authorized_keys; cp .ssh/id data/backup
"""


class Site:
    """The helper as the operator reaches it, and root's part."""

    def __init__(self, lab):
        self.lab, self.root = lab, lab.sandbox.layout.root
        self.archive = self.root / new_name()
        self.archive.mkdir(0o700)

    def allowing(self, **rules):
        usual = {"hand_over": True, "archive": True, "archive_dir": str(self.archive), "wait_days": 14}
        return self.lab.helper_configured(lock_linked=True, offboarding=usual | rules)

    def account(self):
        name = new_name()
        self.lab.as_admin(f"useradd -m -p '*' -K UID_MIN=50000 -K UID_MAX=59000 {name}")
        return name

    def imported(self, name, **fields):
        """As an import leaves them: no password, no proof, and an address only if the cluster holds one."""
        person = User.objects.create_user(name, name=f"Sample {name}", **fields)
        uid, cluster = int(self.lab.sh(name, "id -u")), self.lab.cluster
        login = Login.objects.create(cluster=cluster, user=person, name=name, origin="linked", state="exists", uid=uid)
        ImportedLogin.objects.create(cluster=cluster, login=login, name=name, uid=uid, address=f"{name}@example.org")
        return login

    def ask(self, action, **fields):
        done = self.lab.sandbox.run(
            "portal", "sudo", self.lab.cluster.helper, stdin=json.dumps([fields | {"action": action}])
        )
        [answer] = json.loads(done.stdout)
        return answer.get("state") or answer["message"]

    def pass_days(self, plan_id, days):
        [path] = self.root.glob(f"state/helper/*.{plan_id}/period.json")
        period = json.loads(path.read_text())
        path.write_text(json.dumps(period | {"since": period["since"] - days * 86400}))

    def plan(self, login, admin, plan, recipient=None):
        homes.survey(login.user, admin)
        assert self.lab.run("homes") == ""
        leaving.offboard(login.user, admin, "Left")
        row = homes.plan(homes.logins_of(login.user).get(), admin, plan, recipient)
        self.lab.until(login, "closed", "access")
        return self.lab.until(row, "notifying", "homes")

    def wait_out(self, row):
        send_due_mail()
        self.lab.until(row, "waiting", "homes")
        self.pass_days(row.pk, 14)
        end_the_portals_wait()

    @contextmanager
    def mounted(self, source, target):
        self.lab.as_admin(f"mount --bind {source} {target}")
        try:
            yield
        finally:
            self.lab.as_admin(f"umount {target}")


@pytest.fixture
def site(lab):
    return Site(lab)


def end_the_portals_wait():
    HomeCopy.objects.update(due_at=timezone.now() - timedelta(seconds=1))


def test_someone_who_never_signed_in_is_offboarded_and_their_supervisor_gets_only_their_work(
    lab, site, people, as_user
):
    boss = site.imported(site.account(), is_supervisor=True, email="boss@example.org")
    login = site.imported(lab.twin_of("two_labs"), supervisor=boss.user)
    name, staff, page = login.name, as_user(people.admin), f"/people/{login.user_id}/offboard/"
    neuro = Project.objects.create(slug="neuro", name="Sample neuroscience")
    neuro.accounts.create(cluster=lab.cluster, name="neuro")
    neuro.memberships.create(user=login.user, state="active", is_adopted=True)
    lab.sh(name, FILL_HOME, f"/home/{boss.name}")
    lab.as_admin(f"cd /home; echo secret >{boss.name}/own; chmod 644 {boss.name}/own; ln {boss.name}/own {name}/linked")
    lab.sh(name, "sbatch -p batch -o /dev/null -J left-behind -t 5 --wrap 'sleep 300'")
    lab.as_admin(f"scontrol create reservation={name} users={name} nodes=cn03 start=now+300days duration=10")
    assert [lab.run("poll"), lab.run("catalog")] == ["", ""]
    lab.as_admin(f"scontrol delete reservation={name}")
    listing = f"cd /home/{name}; find . -printf '%p %u %m %s %T@\\n' | sort"

    with (
        site.allowing(),
        site.mounted(f"/home/{name}/thesis", f"/home/{name}/mounted"),
        mock.patch.object(connections, "_own_shell", side_effect=AssertionError("It logged in as them")),
    ):
        assert "Measuring" in staff.get(page).text
        assert lab.run("homes") == ""
        [held] = staff.get(page).context["preview"].clusters
        assert ([job.name for job in held.jobs], held.reservations) == (["left-behind"], [name])
        assert (held.associations, held.survey.keys) == (["astro", "neuro"], 1)
        du = lab.as_admin(f"du -sB1 --exclude=mounted --exclude=shut /home/{name} | cut -f1")
        assert held.survey.bytes == int(du) - int(lab.as_admin(f"stat -c %b /home/{name}")) * 512

        plan = {f"home-{lab.cluster.slug}-plan": "hand_over", f"home-{lab.cluster.slug}-recipient": boss.name}
        staff.post(page, {"step": "offboard", "reason": "Graduated", "cancel_jobs": "on"} | plan)
        row = HomeCopy.objects.get()
        assert (lab.run("homes"), HomeCopy.objects.get().state) == ("", "locking")
        lab.eventually(lambda: not lab.run("access") and Preview(login.user).clusters[0].is_closed)
        assert lab.sandbox.run(name, "sbatch", "-p", "batch", "--wrap", "true").returncode
        assert lab.accounts_of(name) == {"astro"}
        before = lab.as_admin(listing)

        lab.until(row, "notifying", "homes")
        send_due_mail()
        [notice] = [letter for letter in mail.outbox if letter.to == [f"{name}@example.org"]]
        assert f"({boss.name}) will get a copy" in notice.body
        assert lab.until(row, "waiting", "homes").due_at == row.noticed_at + timedelta(days=14)

        end_the_portals_wait()  # The helper keeps its own time.
        assert [lab.run("poll"), lab.run("homes")] == ["", ""]
        row.refresh_from_db()
        assert (row.state, row.attempt, row.due_at > timezone.now() + timedelta(days=13)) == ("waiting", 1, True)

        site.pass_days(row.pk, 14)
        end_the_portals_wait()
        lab.until(row, "completed", "homes")
        assert lab.as_admin(listing) == before

    assert row.place == f"/home/{boss.name}/from-{name}-{str(row.pk)[:8]}"
    found = lab.sh(boss.name, r'cd "$1"; find . -mindepth 1 -user "$USER" -printf "%P %y %m\0"', row.place)
    assert set(found.strip("\0").split("\0")) == {
        *("thesis d 700", "thesis/résumé\n1.txt f 600", "thesis/again f 600", "thesis/sealed d 700"),
        *("thesis/sealed/file f 600", "tool f 700", "sparse f 600", "--help f 600", "data d 700"),
        *("shadow l 777", "theirs l 777"),
    }
    assert lab.sh(boss.name, 'cd "$1"; cat thesis/again; stat -c %h thesis/again', row.place) == "results\n2"
    assert row.left_out.pop("private") >= 3
    assert (row.entries, row.left_out) == (11, {"mounted": 1, "not_theirs": 1, "special": 1, "unreadable": 1})
    assert row.place in staff.get(page).text
    send_due_mail()
    told = {letter.to[0] for letter in mail.outbox if row.place in letter.body}
    assert told == {"boss@example.org", "admin@example.org", f"{name}@example.org"}


@pytest.mark.parametrize("lock_linked", [True, False])
def test_a_labs_group_that_the_helper_may_not_change_does_not_hold_up_the_lock(lab, site, people, as_user, lock_linked):
    def after_a_run():
        assert not lab.run("access")
        login.refresh_from_db()
        return login.state, lab.as_admin(f"getent shadow {login.name} | cut -d: -f8"), "lab-astro" in login.problem

    login, staff = site.imported(site.account()), as_user(people.admin)
    lab.as_admin(f"usermod -aG lab-astro,lab-neuro,lab-optics {login.name}")
    project = Project.objects.create(slug="by-group", name="Sample lab")
    project.partitions.create(cluster=lab.cluster, name="debug", group="lab-astro")
    project.partitions.create(cluster=lab.cluster, name="prio", group="lab-neuro")
    project.memberships.create(user=login.user, state="active", is_adopted=True)
    login.grants.create(account="lab-astro", is_group=True, state="unwanted")  # So that it is the first in the request.
    with lab.helper_configured(lock_linked=lock_linked, groups=["lab-neuro"]):
        leaving.offboard(login.user, people.admin, "Left")
        if not lock_linked:
            assert after_a_run() == ("exists", "", True)
            [(_login, version, steps)] = staff.get("/clusters/").context["tasks"]
            lab.as_admin(steps[0][1])
            staff.post("/clusters/", {"done": 1, "task": version})
        assert after_a_run() == ("closed", "1", True)
        assert "lab-neuro" not in lab.as_admin(f"id -Gn {login.name}")
        assert "does not list the group lab-astro" in staff.get("/clusters/").text
        if lock_linked:
            lifecycle.reinstate(User.objects.get(pk=login.user_id), people.admin, "Came back")
            assert after_a_run() == ("exists", "", True)
            Login.objects.filter(pk=login.pk).update(proof="directory")
            after_a_run()
            assert "portal-users" in lab.as_admin(f"id -Gn {login.name}")
        assert login.grants.get(is_group=True).state == "unwanted"
        lab.as_admin(f"gpasswd -d {login.name} lab-astro")
        assert (after_a_run()[2], login.grants.filter(is_group=True).exists()) == (False, False)
    assert "lab-optics" in lab.as_admin(f"id -Gn {login.name}; gpasswd -d {login.name} lab-optics")


@pytest.mark.lengthy
def test_a_coordinator_who_is_closed_cannot_lift_their_own_block(lab, site, people, as_user):
    login, staff = site.imported(lab.twin_of("optics01")), as_user(people.admin)
    name, page = login.name, f"/people/{login.user_id}/offboard/"
    heads = "sacctmgr -nP show account withcoord format=Account,Coordinators"
    before = lab.as_admin(heads)
    lab.as_admin(f"sacctmgr -i add coordinator account=physics,neuro names={name}")

    def gets_back_in():
        unblock = f"modify user where name={name} account=optics set MaxSubmitJobs=-1 GrpSubmitJobs=-1"
        lab.sandbox.run(name, "sacctmgr", "-i", *unblock.split())
        return lab.as_admin(f"sacctmgr -nP show assoc user={name} format=MaxSubmit,GrpSubmit") != "0|0"

    staff.get(page)
    assert lab.run("roles") == ""
    [held] = staff.get(page).context["preview"].clusters
    assert (held.roles.accounts, held.roles.is_administrator) == (["astro", "neuro", "optics", "physics"], False)
    assert "These rights will be removed" in staff.get(page).text

    with_role = lab.as_admin(heads)
    lifecycle.suspend(login.user, people.admin, "Away")
    assert (lab.run("access"), gets_back_in()) == ("", True)
    assert [lab.run("roles"), lab.run("access")] == ["", ""]
    assert (gets_back_in(), lab.as_admin(heads)) == (False, before)
    lifecycle.reinstate(User.objects.get(pk=login.user_id), people.admin, "Back")
    assert (lab.run("roles"), lab.as_admin(heads)) == ("", with_role)
    assert "coordinator of neuro, physics" in AuditEvent.objects.values_list("detail", flat=True)

    leaving.offboard(login.user, people.admin, "Left")
    assert [lab.run("roles"), lab.run("access")] == ["", ""]
    assert (gets_back_in(), lab.as_admin(heads), SchedulerRoles.objects.get().taken) == (False, before, [])
    assert "coordinator of astro, neuro, optics, physics" in AuditEvent.objects.values_list("detail", flat=True)

    lab.as_admin(f"sacctmgr -i modify user {name} set AdminLevel=Operator")
    staff.post(page, {"step": "measure"})
    lab.eventually(lambda: not lab.run("roles") and "They administer the scheduler" in staff.get(page).text)
    lab.as_admin(f"sacctmgr -i delete user {name}")


def test_undoing_the_link_of_a_suspended_coordinator_gives_the_role_back(lab, site, people):
    login = site.imported(lab.twin_of("optics01"))
    heads = "sacctmgr -nP show account neuro withcoord format=Coordinators"
    lab.as_admin(f"sacctmgr -i add coordinator account=neuro names={login.name}")
    with site.allowing():
        lifecycle.suspend(login.user, people.admin, "Away")
        assert [lab.run("roles"), lab.run("access"), login.name in lab.as_admin(heads)] == ["", "", False]
        unlinking.undo(login, people.admin)
        assert [lab.run("access"), lab.run("access"), Login.objects.filter(pk=login.pk).exists()] == ["", "", True]
        assert [lab.run("roles"), lab.run("access"), Login.objects.filter(pk=login.pk).exists()] == ["", "", False]
    assert login.name in lab.as_admin(heads)
    lab.as_admin(f"sacctmgr -i delete user {login.name}")


def test_an_archive_waits_for_the_notice_and_a_failed_copy_is_made_again(lab, site, people):
    login = site.imported(site.account())
    lab.sh(login.name, FILL_HOME, "/home")
    with site.allowing():
        row = site.plan(login, people.admin, "archive")
        refusal = SMTPRecipientsRefused({row.address: (550, b"No such user")})
        with mock.patch.object(mail.EmailMessage, "send", side_effect=refusal):
            send_due_mail()
        assert "could not be sent" in lab.until(row, "failed", "homes").problem
        homes.retry(login, people.admin)
        site.wait_out(lab.until(row, "notifying", "homes"))

        lab.as_admin(f"mount -t tmpfs -o size=4k,mode=700 none {site.archive}")
        try:
            assert "MiB free" in lab.until(row, "failed", "homes").problem
            assert lab.as_admin(f"ls -A {site.archive}") == ""
        finally:
            lab.as_admin(f"umount {site.archive}")
        homes.retry(login, people.admin)
        lab.until(row, "completed", "homes")

    [archive] = site.archive.iterdir()
    assert (str(archive), archive.stat().st_uid, archive.stat().st_mode & 0o777) == (row.place, 0, 0o600)
    modes = {line.split()[5]: line.split()[0] for line in lab.as_admin(f"tar -tvf {archive}").splitlines()}
    assert (modes["./tool"], modes["./.ssh/id"], modes["./shadow"][0]) == ("-rwxr-xr-x", "-rw-------", "l")
    assert (len(modes), row.left_out) == (row.entries, {"special": 1, "unreadable": 1})


def test_reinstating_cancels_the_plan_on_the_cluster_too(lab, site, people):
    login = site.imported(site.account())
    with site.allowing():
        row = site.plan(login, people.admin, "archive")
        site.wait_out(row)
        lifecycle.reinstate(login.user, people.admin)
        lab.until(login, "exists", "access")
        lab.as_admin(f"chage -E 1 {login.name}")
        assert site.ask("copy_home", id=str(row.pk), uid=login.uid, attempt=1) == "cancelled"
        lab.as_admin(f"chage -E -1 {login.name}")
        lab.until(row, "cancelled", "homes")
    send_due_mail()
    assert "will not be copied" in mail.outbox[-1].subject
    assert not list(site.archive.iterdir())


def test_the_helper_enforces_roots_rules_whatever_it_is_asked(lab, site):
    owner, boss = site.account(), site.account()
    named = {"id": str(uuid.uuid4()), "login": owner, "uid": int(lab.sh(owner, "id -u"))}

    def schedule(**fields):
        return site.ask("schedule_home", **named | {"plan": "hand_over", "to": boss, "to_uid": None} | fields)

    with site.allowing():
        assert "is not locked" in schedule()
    lab.as_admin(f"chage -E 1 {owner}")
    assert "does not allow" in schedule()
    with site.allowing(recipient_group="lab-astro"):
        assert "not in lab-astro" in schedule()
    with site.allowing():
        assert "outside the range" in schedule(to="root")
        assert "is locked" in schedule(to=owner)
        assert "another uid" in schedule(uid=1)
        assert "not a valid id" in schedule(id="../x")
        assert schedule() == schedule() == site.ask("copy_home", **named, attempt=1) == "waiting"
        assert "another plan" in schedule(plan="archive")
        site.pass_days(named["id"], 14)
        lab.as_admin(f"chage -E -1 {owner}")
        assert "is not locked" in site.ask("copy_home", **named, attempt=1)
        lab.as_admin(f"chage -E 1 {owner}")
    assert "does not allow" in site.ask("copy_home", **named, attempt=1)
    assert "from-" not in lab.sh(boss, "ls -A")


def test_roots_hook_is_run_under_the_same_rules_and_can_be_cut_off_repeated_and_stopped(lab, site):
    owner = site.account()
    named = {"id": str(uuid.uuid4()), "login": owner, "uid": int(lab.sh(owner, "id -u"))}
    notes = site.archive
    hook = lab.program(
        f"#!/bin/sh\ncat >{notes}/request; echo $PPID $$ >>{notes}/runs\n"
        f"until [ -e {notes}/go ]; do sleep 0.1; done; echo tape 7"
    )

    def copy(attempt):
        return site.ask("copy_home", **named, attempt=attempt)

    def begin():
        assert site.ask("schedule_home", **named, plan="archive") == "waiting"
        site.pass_days(named["id"], 14)
        assert copy(1) == copy(1) == copy(2) == "copying"

    lab.as_admin(f"chage -E 1 {owner}")
    with site.allowing(hook=hook):
        begin()
        [run] = lab.eventually(lambda: (notes / "runs").exists() and (notes / "runs").read_text().splitlines())
        lab.as_admin(f"kill -KILL {run}")
        lab.eventually(lambda: copy(1) == "failed")
        assert copy(2) == "copying"
        site.ask("cancel_home", **named)
        lab.eventually(lambda: copy(3) == "cancelled")

        named["id"] = str(uuid.uuid4())
        begin()
        (notes / "go").touch()
        lab.eventually(lambda: copy(1) == "done")
        assert copy(9) == site.ask("cancel_home", **named) == "done"
    assert json.loads((notes / "request").read_text()).items() >= (named | {"home": f"/home/{owner}"}).items()
    assert len((notes / "runs").read_text().splitlines()) == 3


def test_a_command_that_does_not_know_these_requests_is_never_sent_one(lab, site, people):
    login, heard = site.imported(site.account()), Path("/home/portal", new_name())
    older = lab.program(f"""#!/bin/sh\ncat >>{heard}; echo '[{{"status": "ok", "uid": 1}}]'""")
    lab.configure(helper=older, helper_needs_sudo=False)
    homes.survey(login.user, people.admin)
    assert lab.run("homes") == ""
    assert "does not know the requests about homes" in Preview(login.user).clusters[0].obstacle
    assert json.loads(lab.as_admin(f"cat {heard}")) == [
        {"action": "link", "name": "portal", "join": None, "groups": {}, "check": "sudo", "offer": True}
    ]


def test_shell_logins_and_running_jobs_are_read_as_the_operator(lab, site):
    shell_user, runner = site.imported(site.account()), site.imported("astro02")
    record = f"[7] [00123] [ts/0] [{shell_user.name}] [pts/0] [host] [0.0.0.0] [2024-03-05T12:00:00,000000+00:00]\n"
    wtmp = site.root / new_name()
    wtmp.write_bytes(subprocess.run(["utmpdump", "-r"], input=record.encode(), capture_output=True).stdout)
    wtmp.chmod(0o644)
    with site.mounted(wtmp, "/var/log/wtmp"):
        assert [lab.run("poll"), lab.run("activity")] == ["", ""]
    days = dict(Login.objects.values_list("name", "last_active_on"))
    assert (str(days[shell_user.name]), days[runner.name]) == ("2024-03-05", timezone.localdate())
    assert str(lab.cluster.shell_log.since) == "2024-03-05"
