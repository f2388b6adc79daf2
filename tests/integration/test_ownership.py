"""An administrator's browser opens no existing account."""

import html
import re

import pytest
from django.test import Client

from accounts.approvals import lifecycle
from accounts.auth import own_keys
from accounts.models import AuditEvent, User
from clusters.access import ownership
from clusters.access.specs import unmet_specs
from clusters.connections import shell_of
from clusters.models import Cluster, Drift, Login
from clusters.setup import diagnosis
from clusters.shell import Command, NotSent
from clusters.ssh.keys import generate_private_key, public_key_of
from jobs.models import Job
from tests.directory import PEOPLE, running_directory
from tests.integration.conftest import new_name
from tests.integration.test_existing import command_on, old_account
from tests.portal.console.test_cluster_settings import save_settings
from tests.support import mail_to, subjects_to

pytestmark = pytest.mark.several_users


@pytest.fixture
def staff(people, as_user):
    return as_user(people.admin)


def record(lab, staff, person, name, origin="linked"):
    fields = {"cluster": lab.cluster.slug, "name": name, "origin": origin}
    assert staff.post(f"/people/{person.pk}/logins/new/", fields).status_code == 302
    lab.run("access")
    return Login.objects.get(user=person)


def edit(staff, login, **fields):
    return staff.post(f"/people/logins/{login.pk}/", fields)


def undo(staff, login):
    return staff.post(f"/people/logins/{login.pk}/", {"remove": 1}, follow=True)


def key_command(browser):
    return html.unescape(re.search(r'id="key-command-sandbox">(.*?)</pre>', browser.get("/profile/").text)[1])


def is_under_ca(lab, name):
    return "portal-users" in lab.as_admin(f"id {name}")


def portal_opens(login):
    try:
        return shell_of(Login.objects.get(pk=login.pk)).run(Command(["true"])).status == 0
    except NotSent:
        return False


def old_link(lab, person, name):
    """As the upgrade leaves one."""
    login = lab.cluster.logins.create(user=person, name=name, origin="linked", proof="old_link")
    return lab.until(login, "ready", "access")


@pytest.mark.parametrize("has_helper", [True, False])
@pytest.mark.parametrize("trusts_ca", [True, False])
def test_a_link_to_oneself_opens_nothing_and_can_be_undone(lab, people, staff, has_helper, trusts_ca):
    name, key = old_account(lab, "astro"), generate_private_key()
    lab.configure(helper=lab.cluster.helper * has_helper)
    if trusts_ca:
        lab.as_admin(f"gpasswd --add {name} portal-users")
    lab.sh(name, "echo private >diary; sbatch --hold --wrap true")
    own_keys.add_key(people.admin, public_key_of(key))

    login = record(lab, staff, people.admin, name)
    staff.post("/profile/logins/check/", {"prove": "sandbox"})
    for routine in ("access", "poll", "drift", "catalog"):
        assert lab.run(routine) == ""
    list(diagnosis.examine(lab.cluster, name))
    assert f"Accepted publickey for {name}" not in lab.sandbox.processes.log("sshd").read_text()
    assert (portal_opens(login), lab.opens(name, key), is_under_ca(lab, name)) == (False, False, trusts_ca)
    assert (lab.accounts_of(name), Job.objects.count()) == ({"astro"}, 0)

    undo(staff, login)
    lab.run("access")
    assert (Login.objects.count(), lab.accounts_of(name), is_under_ca(lab, name)) == (0, {"astro"}, trusts_ca)
    assert AuditEvent.objects.get(action="login.undone").actor == people.admin


@pytest.mark.parametrize("page", ["profile", "claim"])
def test_the_owner_proves_it_with_a_key_which_stays_the_only_way_in(lab, people, staff, as_user, page):
    name, owner = old_account(lab), as_user(people.student)
    login = record(lab, staff, people.student, name)
    assert subjects_to(people.student) == [f"Verify that the account {name} is yours"]
    if page == "profile":
        assert "could not log in" in owner.post("/profile/logins/check/", {"prove": "sandbox"}, follow=True).text
        lab.sh(name, key_command(owner))
        owner.post("/profile/logins/check/", {"prove": "sandbox"})
    else:
        link = owner.post("/claim/", {"cluster": "sandbox", "name": name}).url
        lab.sh(name, command_on(owner.get(link)))
        owner.post(link)
    lab.until(login, "ready", "access")
    assert lab.output(lab.until(lab.submit(login, "whoami"), "completed", "follow")).strip() == name

    edit(staff, login, name="other", origin="created")
    assert "stays theirs" in undo(staff, login).text
    lab.run("access")
    assert (Login.objects.values_list("name", "uses_key").get(), is_under_ca(lab, name)) == ((name, True), False)


def test_the_directory_proves_only_the_login_that_it_names(lab, people, staff, settings, tmp_path):
    own, strangers = old_account(lab), old_account(lab)
    logins = [record(lab, staff, people.student, own), record(lab, staff, people.admin, strangers)]
    with running_directory(tmp_path) as directory:
        settings.PORTAL_LDAP_URL, settings.PORTAL_LDAP_BASE = directory.uri, PEOPLE
        for uid, person in {own: people.student, "boss": people.admin}.items():
            entry = {"uid": uid, "cn": "S", "sn": "S", "mail": person.email, "userPassword": "campus"}
            directory.add(f"uid={uid},{PEOPLE}", objectClass="inetOrgPerson", **entry)
        staff.post("/profile/sign-on/", {"step": "directory", "name": "boss", "password": "campus"})
        for uid in (own, "boss"):
            assert Client().post("/sign-in/", {"username": uid, "password": "campus"}).status_code == 302
    lab.until(logins[0], "ready", "access")
    assert [(portal_opens(login), is_under_ca(lab, login.name)) for login in logins] == [(True, True), (False, False)]


@pytest.mark.parametrize("is_suspended_first", [False, True])
def test_an_unproven_account_is_offboarded_and_undoing_gives_all_back(lab, people, staff, is_suspended_first):
    def standing():
        associations = lab.as_admin(f"sacctmgr -nP show assoc user={name} format=account,maxsubmit,grpsubmit")
        return associations, lab.as_admin(f"getent shadow {name}")

    name = old_account(lab, "astro")
    lab.as_admin(f"sacctmgr -i modify user {name} set MaxSubmitJobs=7")
    before = standing()
    with lab.helper_configured(lock_linked=True):
        if is_suspended_first:
            lifecycle.suspend(people.student, people.admin, "Left")
        login = record(lab, staff, people.student, name)
        if not is_suspended_first:
            lifecycle.suspend(people.student, people.admin, "Left")
        lab.until(login, "closed", "access")
        lab.eventually(lambda: lab.sandbox.run(name, "sbatch", "--wrap", "true").returncode)

        undo(staff, login)
        lab.eventually(lambda: not lab.run("access") and not Login.objects.exists())
    assert standing() == before


def test_recording_a_link_does_not_unlock_an_account_that_the_site_locked(lab, people, staff):
    name = old_account(lab, "astro")
    lab.as_admin(f"chage --expiredate 1 {name}")
    with lab.helper_configured(lock_linked=True):
        assert record(lab, staff, people.student, name).problem == ""
    assert lab.as_admin(f"getent shadow {name}").split(":")[7] == "1"


def test_a_new_key_does_not_unlock_an_account_that_the_site_locked(lab, member):
    lab.as_admin(f"chage --expiredate 1 {member.name}")
    with lab.helper_configured(uid_max=1):  # A first attempt fails, and leaves the request in doubt.
        own_keys.add_key(member.user, public_key_of(generate_private_key()))
        lab.run("access")
    lab.eventually(lambda: not lab.run("access") and Login.objects.get(pk=member.pk).has_current_keys)
    assert lab.as_admin(f"getent shadow {member.name}").split(":")[7] == "1"


def test_reinstating_lifts_the_portal_s_lock_and_not_one_that_the_site_had_made(lab, member, people):
    def expiry_once_reinstated():
        lifecycle.suspend(User.objects.get(pk=member.user_id), people.admin, "Away")
        lab.until(member, "closed", "access")
        lifecycle.reinstate(User.objects.get(pk=member.user_id), people.admin, "Back")
        lab.eventually(lambda: not lab.run("access") and Login.objects.get(pk=member.pk).state != "closed")
        return lab.as_admin(f"getent shadow {member.name}").split(":")[7]

    lab.as_admin(f"chage --expiredate 1 {member.name}")
    assert expiry_once_reinstated() == "1"
    assert AuditEvent.objects.filter(detail__contains="the site's own lock stays").exists()
    lab.as_admin(f"chage --expiredate -1 {member.name}")
    assert expiry_once_reinstated() == ""


@pytest.mark.parametrize(("command", "words"), [("chage -E 1", "Locked"), ("true", "Marked as locked, not verified")])
def test_a_ticked_lock_is_called_one_only_if_it_was_read_back(lab, people, staff, command, words):
    login = old_link(lab, people.student, old_account(lab))
    lifecycle.suspend(people.student, people.admin, "Left")
    lab.run("access")
    lab.as_admin(f"{command} {login.name}")
    [(_login, version, _steps)] = staff.get("/clusters/").context["tasks"]
    staff.post("/clusters/", {"done": 1, "task": version})
    lab.until(login, "closed", "access")
    assert f">{words}<" in staff.get(people.student.get_absolute_url()).text


def test_an_old_link_works_and_is_listed_until_another_administrator_keeps_it(lab, people, staff, as_user):
    login = old_link(lab, people.admin, old_account(lab))
    User.objects.filter(pk=people.professor.pk).update(is_staff=True)
    assert "Links to review" in [finding.link for finding in diagnosis.examine(lab.cluster)]
    assert "Another administrator" in staff.post("/clusters/", {"keep": 1, "link": login.pk}, follow=True).text
    assert (portal_opens(login), "Links to review" in staff.get("/clusters/").text) == (True, True)

    as_user(people.professor).post("/clusters/", {"keep": 1, "link": login.pk})
    assert (portal_opens(login), "Links to review" in staff.get("/clusters/").text) == (True, False)


def test_a_doubted_link_loses_the_ca_and_its_keys_and_its_owner_keeps_the_rest(lab, people, staff):
    name, key = old_account(lab, "general"), generate_private_key()
    own_keys.add_key(people.student, public_key_of(key))
    login = old_link(lab, people.student, name)
    lab.until(lab.submit(login, "true"), "completed", "follow")
    assert lab.opens(name, key)

    staff.post("/clusters/", {"doubt": 1, "link": login.pk})
    assert not portal_opens(login)
    lab.run("access")
    assert (lab.opens(name, key), is_under_ca(lab, name), lab.accounts_of(name)) == (False, False, {"general"})

    assert "record of its 1 job" in staff.get(f"/people/logins/{login.pk}/").text
    undo(staff, login)
    lab.run("access")
    assert (Login.objects.count(), Job.objects.count(), lab.accounts_of(name)) == (0, 0, {"general"})


def test_staff_hear_of_keys_that_could_not_be_taken_back(lab, people, staff):
    own_keys.add_key(people.student, public_key_of(generate_private_key()))
    login = old_link(lab, people.student, old_account(lab))
    lab.sh(login.name, "chmod 500 .ssh")
    staff.post("/clusters/", {"doubt": 1, "link": login.pk})
    lab.run("access")
    assert subjects_to(people.admin) == [f"Keys are left in the account {login.name}"]
    assert not is_under_ca(lab, login.name)


@pytest.mark.parametrize("trick", ["renamed", "made for a stranger meanwhile"])
def test_a_tick_on_the_checklist_does_not_make_a_strangers_account_the_new_one(lab, people, staff, trick):
    lab.configure(helper="")
    name = new_name()
    login = record(lab, staff, people.admin, new_name() if trick == "renamed" else name, "created")
    lab.as_admin(f"useradd -m -p '*' -K UID_MIN=50000 -G portal-users {name}")
    edit(staff, login, name=name, origin="created")
    lab.run("access")
    staff.post("/clusters/", {"done": 1, "task": [task[1] for task in staff.get("/clusters/").context["tasks"]]})
    lab.run("access")
    assert not portal_opens(login)


def test_setting_a_link_up_again_takes_a_new_proof_and_no_new_name(lab, people, staff):
    login, strangers = old_link(lab, people.admin, old_account(lab)), old_account(lab)
    lab.as_admin(f"userdel -f -r {login.name} 2>&1")
    lab.run("poll")
    lab.run("drift")
    staff.post("/clusters/", {"fix": Drift.objects.get(kind="no_account").pk})
    edit(staff, login, name=strangers, origin="linked")
    lab.as_admin(f"useradd -m -p '*' -u {login.uid} {login.name}")
    lab.run("access")
    assert (Login.objects.get().name, portal_opens(login), is_under_ca(lab, login.name)) == (login.name, False, False)


def test_the_next_holder_of_a_name_gets_no_access_before_a_new_proof(lab, people, staff):
    login = old_link(lab, people.student, old_account(lab))
    assert lab.accounts_of(login.name) == {"general"}
    lab.as_admin(f"userdel -f -r {login.name} 2>&1")
    lab.run("poll")
    lab.run("drift")
    staff.post("/clusters/", {"fix": Drift.objects.get(kind="no_account").pk})
    lab.as_admin(f"useradd -m -p '*' -u {login.uid} {login.name}")
    lab.run("access")
    assert lab.accounts_of(login.name) == set()

    ownership.prove_by_directory(people.student, [login.name])
    lab.until(login, "ready", "access")
    assert lab.accounts_of(login.name) == {"general"}


def save_connection(lab, staff, **changes):
    page = save_settings(staff, "/clusters/sandbox/edit/", **changes)
    lab.cluster = Cluster.objects.get()
    return page


@pytest.mark.parametrize("change", [{"host": "localhost"}, {"port": 1}, {"jump_host": "localhost"}])
def test_a_browser_cannot_move_a_cluster_that_has_logins(lab, member, staff, change):
    assert "only a site file can change this" in save_connection(lab, staff, **change).text
    assert portal_opens(member)


def test_sharing_the_operators_account_takes_a_key_that_its_owner_adds_for_that(lab, people, staff):
    save_connection(lab, staff, identity="shared")
    login = record(lab, staff, people.admin, "admin")
    assert not portal_opens(login)
    assert "Everyone who has a login" in staff.get("/clusters/sandbox/connection/").text

    lab.sandbox.trust(operator_key=lab.cluster.operator_public_key, ca_key="")
    assert portal_opens(lab.until(login, "ready", "access"))


@pytest.mark.parametrize("has_helper", [True, False])
def test_what_a_host_with_another_key_vouched_for_is_checked_again(lab, member, people, has_helper):
    name = old_account(lab)
    lab.as_admin(f"gpasswd --add {name} portal-users")
    false = lab.cluster.logins.create(user=people.admin, name=name)
    Login.objects.filter(pk=false.pk).update(state="ready", applied=unmet_specs(lab.cluster)[false])
    assert member.tag_seen_on == lab.cluster.host_keys
    Login.objects.update(tag_seen_on=[public_key_of(generate_private_key())])
    lab.configure(helper=lab.cluster.helper * has_helper)
    assert not portal_opens(false)

    lab.run("access")
    assert (portal_opens(false), portal_opens(member)) == (False, True)
    assert mail_to(people.admin.email) == []
