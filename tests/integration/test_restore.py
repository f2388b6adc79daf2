"""The cluster moves on after a backup. Then the backup is restored."""

import os

import pytest
from django.core.management import CommandError

from accounts.approvals import lifecycle, memberships
from accounts.auth import own_keys, tokens
from accounts.models import User
from clusters import routines
from clusters.access import checklist, ownership, unlinking
from clusters.access.logins import assign_login
from clusters.models import Closure, Login
from clusters.ssh.keys import generate_private_key, public_key_of
from jobs.submission.services import cancel_job, hold_job
from tests.integration.conftest import new_name
from tests.integration.test_existing import old_account
from tests.integration.test_ownership import is_under_ca, old_link, portal_opens
from tests.restoring import Backup, differences, review, reviewer
from tests.support import eventually, mail_to

pytestmark = [pytest.mark.several_users, pytest.mark.lengthy]
KEY, OTHER_KEY = generate_private_key(), generate_private_key()
BY = ("--by", "admin@example.org")


@pytest.fixture
def member(lab):
    return lab.admit(ssh_key=public_key_of(KEY))


@pytest.fixture
def membership(lab, member, astro, people):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    row = lab.until(memberships.add_member(astro, people.coordinator, member.user), "active", "access")
    lab.as_admin(f"sacctmgr -i modify user {member.name} account=astro set MaxJobs=3 MaxSubmitJobs=7")
    assert lab.run("access") == ""
    return row


HELPERS = ["this version's helper", "another helper"]


@pytest.fixture(params=HELPERS if os.environ.get("PORTAL_TEST_THOROUGH") else HELPERS[:1])
def any_helper(request, lab):
    """Another version's, or a site's own command, cannot be asked about an account."""
    if request.param == "another helper":
        lab.configure(helper=lab.program(f"#!/bin/sh\nexec sudo -n {lab.cluster.helper}\n"), helper_needs_sudo=False)


def work(lab):
    """All that a worker would do, except to import the usage of every test so far."""
    lab.cluster.refresh_from_db()
    for name in (name for name in routines._registry if name != "ledger"):
        assert lab.run(name) == ""
    lab.send()


def restore(lab, backup):
    backup.restore()
    work(lab)


def finish(lab, *arguments):
    review("--finish", *arguments)
    work(lab)


def associations(lab, login):
    return lab.as_admin(f"sacctmgr -nP show assoc user={login.name} format=Account,MaxJobs,MaxSubmit,GrpSubmit")


def on_the_cluster(lab, *logins):
    account = 'getent shadow "$1"; id "$1"; cat "$(getent passwd "$1" | cut -d: -f6)/.ssh/authorized_keys"; true'
    return [(associations(lab, login), lab.sh("root", account, login.name)) for login in logins]


def may_submit(lab, login):
    return lab.sandbox.run(login.name, "sbatch", "--test-only", "--wrap=true").returncode == 0


def suspend(lab, login, people):
    lifecycle.suspend(User.objects.get(pk=login.user_id), people.admin, "Mining")
    eventually(lambda: not lab.run("access") and not Closure.objects.exists())


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def test_whoever_lost_access_after_the_backup_does_not_get_it_back(lab, member, membership, people, client):
    miner, secret = lab.admit(ssh_key=public_key_of(KEY)), tokens.create_token(member.user, "laptop")
    backup = Backup()
    suspend(lab, miner, people)
    memberships.revoke(membership, people.coordinator)
    tokens.revoke_token(member.user.api_tokens.get(), member.user)
    eventually(lambda: not lab.run("access") and lab.accounts_of(member.name) == {"general"})
    decided = on_the_cluster(lab, member, miner)

    def token_gives():
        return client.get("/api/v1/jobs/", headers={"Authorization": f"Bearer {secret}"}).status_code

    restore(lab, backup)
    assert (on_the_cluster(lab, member, miner), token_gives()) == (decided, 503)
    slug, key = lab.cluster.slug, miner.user.ssh_keys.get()
    assert differences() == {
        f"unlock:{slug}/{miner.name}",
        f"key:{slug}/{miner.name}/{key.pk}",
        f"membership:{slug}/{member.name}/astro",
    }
    with pytest.raises(CommandError, match="Accept or refuse each"):
        review("--finish")
    with pytest.raises(CommandError, match="--by"):
        review("--finish", "--refuse", "all")

    finish(lab, "--refuse", "unlock", "membership", "key", *BY)
    assert (on_the_cluster(lab, member, miner), token_gives()) == (decided, 401)
    assert (fresh(miner).state, fresh(miner.user).is_suspended, fresh(membership).state) == ("closed", True, "revoked")

    lifecycle.reinstate(fresh(miner.user), people.admin)
    lab.until(miner, "ready", "access")
    assert (may_submit(lab, miner), lab.opens(miner.name, KEY)) == (True, False)


@pytest.mark.parametrize("any_helper", HELPERS, indirect=True)
@pytest.mark.usefixtures("any_helper")
def test_a_lock_and_a_removed_key_show_and_a_new_key_undoes_neither(lab, member, people, as_user):
    miner, backup = lab.admit(), Backup()
    own_keys.remove_key(member.user.ssh_keys.get(), member.user)
    suspend(lab, miner, people)

    backup.restore()
    for _before_and_after_the_comparison in range(2):
        assert fresh(miner).state != "ready"
        assert "Ready" not in as_user(fresh(miner.user)).get("/").text
        assert "Up to date" not in as_user(fresh(member.user)).get("/profile/keys/").text
        work(lab)
    assert fresh(member).state == "ready"

    for login in (member, miner):
        own_keys.add_key(fresh(login.user), public_key_of(OTHER_KEY))
    work(lab)
    assert (lab.opens(miner.name, OTHER_KEY), lab.opens(member.name, KEY)) == (False, False)

    old = f"key:{lab.cluster.slug}/{member.name}/{member.user.ssh_keys.first().pk}"
    finish(lab, "--accept", "key", "--refuse", "unlock", old, *BY)
    assert (lab.opens(member.name, OTHER_KEY), lab.opens(member.name, KEY)) == (True, False)
    assert (lab.opens(miner.name, OTHER_KEY), fresh(miner).state) == (False, "closed")


@pytest.mark.parametrize(("choice", "copies"), [((), 0), (("--accept", "job"), 1)])
def test_an_unsent_job_runs_only_if_staff_say_so_and_never_twice(lab, member, choice, copies):
    cancelled, sent = (lab.submit(member, "sleep 300", send=False) for _number in range(2))
    backup = Backup()
    cancel_job(cancelled, member.user)
    lab.send()

    restore(lab, backup)
    assert lab.copies_of(cancelled) == 0
    assert [item["id"] for item in review()["items"] if item["kind"] == "job"] == [f"job:{cancelled.pk}"]
    finish(lab, *choice)
    assert (lab.copies_of(cancelled), lab.copies_of(sent)) == (copies, 1)
    assert (fresh(cancelled).state == "cancelled") == (not copies)
    lab.until(sent, "running", "follow")


def test_a_release_that_was_pending_is_not_carried_out(lab, member):
    job = lab.until(lab.submit(member, "#SBATCH --hold\ntrue"), "held", "follow")
    hold_job(job, member.user, held=False)
    restore(lab, Backup())
    finish(lab)
    assert lab.as_admin(f"squeue -h -j {job.scheduler_id} -o %r") == "JobHeldUser"


@pytest.mark.usefixtures("any_helper")
def test_a_cluster_that_agrees_is_reviewed_in_one_step(lab, member, membership, people):
    suspend(lab, closed := lab.admit(ssh_key=public_key_of(KEY)), people)
    lab.as_admin(f"sacctmgr -i modify user {member.name} account=astro set MaxSubmitJobs=0 GrpSubmitJobs=0")
    lab.run("access")
    before = on_the_cluster(lab, member, closed)

    restore(lab, Backup())
    assert review()["agrees"]
    finish(lab)
    assert on_the_cluster(lab, member, closed) == before
    assert (fresh(member).state, fresh(member).has_current_keys, fresh(closed).state) == ("ready", True, "closed")
    lab.until(lab.submit(fresh(member), "true"), "completed", "follow")


@pytest.mark.usefixtures("any_helper")
@pytest.mark.parametrize("ending", ["suspension", "revocation"])
def test_accepting_gives_back_the_limits_that_the_backup_knew(lab, member, membership, people, ending):
    before, backup = on_the_cluster(lab, member), Backup()
    if ending == "suspension":
        suspend(lab, member, people)
    else:
        memberships.revoke(membership, people.coordinator)
        eventually(lambda: not lab.run("access") and lab.accounts_of(member.name) == {"general"})

    restore(lab, backup)
    finish(lab, "--accept", "all")
    lab.until(member, "ready", "access")
    assert on_the_cluster(lab, member) == before
    assert "astro|3|7|" in associations(lab, member)


@pytest.mark.usefixtures("any_helper")
@pytest.mark.parametrize("choice", ["--accept", "--refuse"])
def test_someone_reinstated_after_the_backup_is_closed_only_if_staff_say_so(lab, member, membership, people, choice):
    suspend(lab, member, people)
    backup = Backup()
    lifecycle.reinstate(fresh(member.user), people.admin)
    lab.until(member, "ready", "access")
    before = on_the_cluster(lab, member)

    restore(lab, backup)
    assert (on_the_cluster(lab, member), fresh(member).state) == (before, "exists")
    assert f"lock:{lab.cluster.slug}/{member.name}" in differences()
    finish(lab, "--accept", "key", choice, "lock", *BY)
    if choice == "--accept":
        assert (lab.opens(member.name, KEY), "astro|3|0|0" in associations(lab, member)) == (False, True)
        lifecycle.reinstate(fresh(member.user), people.admin)
    lab.until(member, "ready", "access")
    assert on_the_cluster(lab, member) == before


def test_a_key_and_a_membership_from_after_the_backup_are_not_taken_away(lab, member, membership, people):
    memberships.revoke(membership, people.coordinator)
    backup = Backup()
    memberships.add_member(membership.project, people.coordinator, member.user)
    own_keys.add_key(member.user, public_key_of(OTHER_KEY))
    lab.run("access")
    before = on_the_cluster(lab, member)

    restore(lab, backup)
    assert {name.partition(":")[0] for name in differences()} == {"removal", "new_key"}
    finish(lab, "--refuse", "removal", "new_key", *BY)
    assert (on_the_cluster(lab, member), lab.opens(member.name, OTHER_KEY)) == (before, True)


@pytest.mark.usefixtures("any_helper")
def test_an_account_made_after_the_backup_is_not_taken_for_a_strangers(lab):
    login, backup = lab.approve(), Backup()
    lab.until(login, "ready", "access")
    restore(lab, backup)
    finish(lab, "--accept", "all")
    assert lab.until(Login.objects.get(pk=login.pk), "ready", "access").uid == login.uid


def test_a_group_that_was_left_after_the_backup_is_not_joined_again(lab, member, astro, people):
    lab.as_admin(f"groupadd {(group := new_name())}")
    with lab.helper_configured(groups=[group]):
        astro.partitions.create(cluster=lab.cluster, name="astro", group=group)
        membership = memberships.add_member(astro, people.coordinator, member.user)
        lab.run("access")
        assert group in lab.as_admin(f"id {member.name}")
        backup = Backup()
        memberships.revoke(membership, people.coordinator)
        lab.run("access")

        restore(lab, backup)
        assert differences() == {f"membership:{lab.cluster.slug}/{member.name}/astro"}
        assert group not in lab.as_admin(f"id {member.name}")
        finish(lab, "--accept", "membership")
        assert group in lab.as_admin(f"id {member.name}")


def test_with_no_helper_a_lock_is_found_by_logging_in_and_unlocking_goes_on_the_checklist(lab, member):
    lab.configure(helper="")
    lab.run("access")
    backup = Backup()
    lab.as_admin(f"chage --expiredate 1 {member.name}")

    restore(lab, backup)
    assert f"unlock:{lab.cluster.slug}/{member.name}" in differences()
    finish(lab, "--accept", "all")
    login = fresh(member)
    [(_words, command)] = checklist.steps_for(login, login.for_staff)
    assert command == f"chage --expiredate -1 {login.name}"
    assert login.state != "ready"


def test_a_linked_accounts_keys_are_read_as_its_owner(lab, people):
    lab.as_admin(f"useradd -m -p '*' -s /bin/bash -K UID_MIN=50000 {(name := new_name())}")
    assign_login(Login(cluster=lab.cluster, user=people.student, name=name, origin="linked"), people.admin)
    ownership.prove_by_directory(people.student, [name])
    kept, lost = (own_keys.add_key(people.student, public_key_of(key)) for key in (KEY, OTHER_KEY))
    lab.until(Login.objects.get(), "ready", "access")
    backup, item = Backup(), f"key:{lab.cluster.slug}/{name}/{lost.pk}"
    own_keys.remove_key(lost, people.student)
    lab.run("access")

    restore(lab, backup)
    assert differences() == {item}
    finish(lab, "--refuse", "key")
    assert (lab.opens(name, KEY), lab.opens(name, OTHER_KEY)) == (True, False)
    assert list(people.student.ssh_keys.all()) == [kept]


def test_a_link_that_was_doubted_after_the_backup_is_not_opened_again(lab, people):
    login = old_link(lab, people.student, old_account(lab, "general"))
    backup = Backup()
    unlinking.doubt(login, people.admin)
    lab.run("access")
    restore(lab, backup)
    assert differences() == {f"link:{lab.cluster.slug}/{login.name}"}

    finish(lab, "--refuse", "link", *BY)
    assert (portal_opens(login), is_under_ca(lab, login.name), fresh(people.student).is_active) == (False, False, True)


def test_someone_who_gained_sudo_after_the_backup_is_not_taken_for_suspended(lab):
    login = lab.admit()
    backup = Backup()
    lab.as_admin(f"echo '{login.name} ALL=(ALL) ALL' >>/etc/sudoers")
    for routine in ("poll", "drift", "access"):
        lab.run(routine)
    restore(lab, backup)
    assert differences() == set()

    finish(lab)
    assert (fresh(login).power, is_under_ca(lab, login.name)) == ("sudo", False)


def test_someone_who_has_only_their_labs_account_agrees_with_the_backup(lab, people):
    lab.as_admin(f"useradd -m -p '*' -s /bin/bash -K UID_MIN=50000 {(name := new_name())}")
    lab.as_admin(f"sacctmgr -i add account {name} && sacctmgr -i add user {name} account={name}")
    login = lab.cluster.logins.create(user=people.student, name=name, origin="linked", proof="directory")
    lab.until(login, "ready", "access")

    restore(lab, Backup())
    assert differences() == set()
    finish(lab)
    assert (fresh(login).state, lab.accounts_of(name)) == ("ready", {name})


def test_an_account_that_was_not_made_yet_waits(lab):
    login = lab.approve()
    restore(lab, Backup())
    assert differences() == {f"account:{lab.cluster.slug}/{login.name}"}
    finish(lab, "--refuse", "account", *BY)
    assert (lab.sandbox.run("root", "id", login.name).returncode, lab.accounts_of(login.name)) == (1, set())


def test_a_suspension_takes_effect_during_the_review_and_nothing_else_does(lab, member, people):
    miner, backup = lab.admit(), Backup()
    suspend(lab, miner, people)
    job = lab.sh(member.name, "sbatch --parsable --wrap 'sleep 300'")
    restore(lab, backup)

    step = {"step": "suspend", "reason": "Mining too", "cancel_jobs": "on"}
    assert reviewer(people.admin).post(member.user.get_absolute_url(), step).status_code == 302
    eventually(lambda: not lab.run("access") and not Closure.objects.exists())
    assert (lab.opens(member.name, KEY), lab.as_admin(f"squeue -h -t R,PD -j {job}")) == (False, "")
    assert [associations(lab, login) for login in (member, miner)] == ["general||0|0"] * 2
    assert differences() == {f"unlock:{lab.cluster.slug}/{miner.name}"}


def test_a_cluster_that_cannot_be_reached_stays_on_hold_until_its_own_review(lab, member, people, as_user):
    backup = Backup()
    suspend(lab, member, people)
    decided = on_the_cluster(lab, member)
    backup.restore()
    with lab.stopped("sshd"):
        assert differences() == {f"cluster:{lab.cluster.slug}"}
        assert review("--finish", "--accept", "cluster")["waiting"]
    assert fresh(member).state == "exists"

    work(lab)
    assert on_the_cluster(lab, member) == decided
    assert "ready for review" in mail_to(people.admin.email)[-1].subject
    assert "Suspend them" in as_user(fresh(people.admin)).get("/restore/").text
    finish(lab, "--refuse", "unlock", "key", *BY)
    assert (on_the_cluster(lab, member), review()["waiting"]) == (decided, False)


def test_a_backup_made_during_the_review_is_compared_afresh(lab, member, people):
    restore(lab, Backup())
    second = Backup()
    finish(lab)
    suspend(lab, member, people)

    restore(lab, second)
    assert (fresh(member).state, lab.opens(member.name, KEY)) == ("closed", False)
    assert f"unlock:{lab.cluster.slug}/{member.name}" in differences()
