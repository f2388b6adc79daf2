"""Taking over the site with history."""

import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from accounts.models import Mail, Project, User
from adoption.importing import applying, drafts
from clusters.models import Drift, Login
from portal.sandbox.history.people import PEOPLE
from tests.adoption.importing.sample import NEW_PASSWORD, invitation, person

pytestmark = pytest.mark.several_users

PAGE = "/clusters/sandbox/import/"
EVERYTHING = """
sacctmgr -i dump sandbox file=dump.cfg >/dev/null 2>&1; cat dump.cfg; rm dump.cfg
sacctmgr -nP show transactions format=Time,Action,Where
cat /etc/passwd /etc/group /etc/shadow; find /home -name 'authorized_keys*' -printf '%p %T@\\n' | sort
"""


def command(*arguments):
    output = io.StringIO()
    call_command("import_cluster", "sandbox", "--json", *arguments, stdout=output)
    return json.loads(output.getvalue())


def settle(lab):
    for routine in ("access", "drift", "catalog", "adopt", "access"):
        assert lab.run(routine) == ""


def test_the_whole_site_is_imported_and_undone_and_nothing_on_it_changes(lab, astro, people, as_user, tmp_path):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    lab.run("poll")
    before, staff, count = lab.sh("root", EVERYTHING), as_user(people.admin), User.objects.count()
    assert "User - 'two_labs'" in before
    assert "Reading the cluster" in staff.post(PAGE, {"read": 1}, follow=True).text
    assert lab.run("adopt") == ""
    plan = staff.get(f"{PAGE}preview/").context["plan"]
    assert (plan.errors, "departed" in " ".join(plan.notes)) == ([], True)
    staff.post(f"{PAGE}preview/", {"version": plan.version})

    assert {one.name for one in PEOPLE} <= set(lab.cluster.logins.values_list("name", flat=True))
    supervisors = {name: person(name).supervisor.username for name in ("astro01", "optics01", "polymers01")}
    assert supervisors == {"astro01": "head_astro", "optics01": "head_physics", "polymers01": "head_chem"}
    assert (person("neuro01").supervisor, person("course01").email) == (None, "")
    assert [one.slug for one in Project.objects.get(slug="optics").ancestors] == ["physics", "science"]
    assert not Project.objects.get(slug="optics").coordinators.exists()
    assert sorted(person("two_labs").memberships.values_list("project__slug", flat=True)) == ["astro", "neuro"]
    assert next(one.limits for one in plan.projects if one.slug == "chemistry") == ["MaxWall=04:00:00"]
    active = set(lab.cluster.logins.exclude(last_active_on=None).values_list("name", flat=True))
    assert ({"astro01", "astro02", "polymers02"} <= active, "astro09" in active) == (True, False)

    settle(lab)
    assert lab.sh("root", EVERYTHING) == before
    assert set(Drift.objects.values_list("name", flat=True)) <= {"departed", *plan.survey.departed}
    assert (Mail.objects.count(), "Made by hand" in staff.get("/").text) == (0, False)
    assert command()["applied"] is False

    (table := tmp_path / "table.csv").write_text("login,e-mail\ncourse01,first@example.org\nnobody9,b@example.org\n")
    with pytest.raises(CommandError):
        command("--table", str(table))
    assert command("--undo", "--dry-run")["removed"]["people"] == User.objects.count() - count
    assert command("--undo")["kept"] == {"logins": [], "projects": []}
    settle(lab)
    assert (lab.sh("root", EVERYTHING), User.objects.count()) == (before, count)


def test_users_made_by_hand_show_up_and_join_by_one_link_with_their_associations_as_they_were(lab, people, as_user):
    lab.run("poll")
    assert command("--leave-out", "site_admin", "--no-project", "teaching")["applied"]
    twin, sudoer, staff = lab.twin_of("astro_in_batch"), lab.twin_of("optics01"), as_user(people.admin)
    lab.as_admin(f"for name in {twin} {sudoer}; do usermod -c ,,,,$name@example.org $name; done")
    assert lab.run("adopt") == ""
    assert all(twin in staff.get(page).text and "site_admin" not in staff.get("/").text for page in ("/", "/clusters/"))

    drafts.ask_to_read(lab.cluster, people.admin)
    lab.run("adopt")
    plan = applying.apply_draft(lab.cluster, people.admin, drafts.plan_of(drafts.draft_of(lab.cluster)).version)
    assert (sorted(one.login for one in plan.arriving), plan.counts["projects"]) == (sorted([twin, sudoer]), 0)
    associations = f"sacctmgr -nP show assoc user={twin}"
    before = lab.as_admin(associations)
    with lab.rewritten("/etc/sudoers", lambda text: f"{text}\n{sudoer} ALL=(ALL) NOPASSWD: ALL"):
        for name in (twin, sudoer):
            assert Client().post(invitation(lab.cluster, name), NEW_PASSWORD).url == "/"
        login = lab.until(Login.objects.get(name=twin), "ready", "access")
    assert (lab.typed_by(login, "id -un").text.strip(), lab.as_admin(associations)) == (twin, before)
    assert (Login.objects.get(name=sudoer).power, "portal-users" in lab.as_admin(f"id {sudoer}")) == ("sudo", False)

    lab.as_admin(f"sacctmgr -i add user {twin} account=neuro")
    lab.run("adopt")
    assert f"{twin} → neuro" in staff.get("/").text
