"""Project folders and shares, judged by what the other Unix users can really do."""

import json
import runpy
import uuid
from html import escape

import pytest
from django.utils import timezone

from accounts.approvals import lifecycle, memberships
from accounts.models import AuditEvent, Mail, Project
from adoption.offboarding.preview import Holdings
from clusters.models import Drift
from files import writing
from files.bookmarks import Shortcut, shortcuts_of
from files.paths import RemotePath
from storage.models import Share
from storage.project_folders import making
from storage.project_folders.asking import ask_for_folder
from storage.quotas.places import places_of
from tests.install.releases import RELEASES
from tests.integration.conftest import new_name

pytestmark = pytest.mark.several_users

PRIVATE = "chmod go= .[!.]*; sed -i '1i umask 077' .bashrc .profile"


@pytest.fixture
def project(people):
    project = Project.objects.create(slug=new_name(), name="Sample project")
    project.coordinators.add(people.coordinator)
    return project


@pytest.fixture
def pair(lab):
    return [lab.until(login, "ready", "access") for login in (lab.approve(), lab.approve())]


def can(lab, login, program, *arguments):
    return lab.sandbox.run(login.name, "bash", "-c", program, "bash", *arguments).returncode == 0


def join(lab, people, project, *logins):
    joined = [memberships.add_member(project, people.coordinator, login.user) for login in logins]
    return [lab.until(membership, "active", "access") for membership in joined]


def settle(lab):
    def is_settled():
        assert not lab.run("shares")
        return not Share.objects.filter(state__in=Share.UNDER_WAY).exists()

    Share.objects.update(due_at=timezone.now())
    lab.eventually(is_settled)
    return list(Share.objects.values_list("state", "reason__cause"))


def test_a_projects_folder_and_a_share_with_it_follow_membership(lab, people, project, pair, as_user, api):
    ana, bob = pair
    join(lab, people, project, ana)
    as_user(people.coordinator).post(f"/projects/{project.slug}/folder/", {"cluster": "sandbox", "name": project.slug})
    folder = lab.until(project.folders.get(), "ready", "folders")
    path, group = folder.path, f"project-{project.slug}"
    assert lab.as_admin(f"stat -c '%U %G %a' {path}") == f"root {group} 2770"
    assert lab.typed_by(bob, 'ls "$1"', path).status  # This connection stays in the pool, with its groups.

    [membership] = join(lab, people, project, bob)
    for login in pair:
        login.refresh_from_db()
    assert not lab.typed_by(bob, 'umask 077; mkdir "$1/run"; echo bob >"$1/run/log"', path).status
    assert can(lab, ana, 'echo ana >>"$1/run/log"', path)
    assert escape(folder.get_absolute_url()) in as_user(bob.user).get(project.get_absolute_url()).text
    assert (bookmark := Shortcut(project.name, path, is_own=False)) in shortcuts_of(bob)
    assert [row["path"] for row in api(bob.user).get("/api/v1/storage/project-folders/").json()["results"]] == [path]

    assert (path, project) in [(place.path, place.project) for place in places_of(bob)]

    notes = lab.sh(ana.name, f"{PRIVATE}; mkdir notes; echo hello >notes/file; echo $PWD/notes")
    asked = {"cluster": "sandbox", "path": "~/notes", "project": project.slug}
    assert api(ana.user).post("/api/v1/storage/shares/", asked).status_code == 202
    assert settle(lab) == [("active", None)]
    assert (can(lab, bob, 'cat "$1/file"', notes), can(lab, bob, 'touch "$1/new"', notes)) == (True, False)
    assert api(bob.user).get("/api/v1/storage/shares/received/").json()["count"] == 1

    lab.sh(ana.name, 'chmod -R go= notes; cp -r notes "$1"', path)
    writing.write(RemotePath.typed(ana, f"{path}/saved/file"), [b"new"], writing.NOTHING)
    assert (can(lab, bob, 'cat "$1/notes/file"', path), can(lab, bob, 'echo >>"$1/saved/file"', path)) == (False, True)
    api(ana.user).post("/api/v1/storage/shares/", asked | {"path": f"{path}/notes", "can_write": True})
    api(ana.user).post("/api/v1/storage/shares/", asked)
    assert settle(lab) == [("active", None)] * 2
    assert can(lab, bob, 'echo >>"$1/notes/file" && cat "$2/file"', path, notes)

    memberships.revoke(membership, people.coordinator)
    lab.eventually(lambda: not lab.run("access") and not bob.grants.filter(is_group=True).exists())
    bob.refresh_from_db()
    assert lab.as_admin(f"stat -c %U {path}/run/log") == bob.name
    assert lab.typed_by(bob, 'cat "$1/run/log" || cat "$2/file"', path, notes).status
    assert not can(lab, bob, 'cat "$1/run/log" || cat "$2/file"', path, notes)
    assert api(bob.user).get("/api/v1/storage/shares/received/").json()["count"] == 0

    memberships.revoke(ana.user.memberships.get(), people.coordinator)
    assert (settle(lab), bookmark in shortcuts_of(bob)) == ([("ended", "left")] * 2, False)
    assert lab.sh(ana.name, "getfacl -Rs .") == ""

    lab.as_admin(f"gpasswd -a {bob.name} {group}; chmod o+x {path}")
    for routine in ("poll", "drift", "folders"):
        assert not lab.run(routine)
    assert lab.cluster.drift.filter(kind=Drift.Kind.EXTRA_IN_GROUP, name=bob.name, place=group).exists()
    assert project.folders.values_list("state", "problem").get() == ("failed", making.ALTERED)
    assert lab.as_admin(f"cat {path}/run/log") == "bob\nana"


def test_a_colleague_can_reach_a_shared_folder_and_then_cannot(lab, people, pair, as_user, api):
    ana, bob = pair
    name = "a b;$(touch pwned) <i>"
    folder = lab.sh(ana.name, 'mkdir "$1"; echo hello >"$1/file"; echo "$PWD/$1"', name)
    page, form = Share(owner=ana, path=folder).get_absolute_url(), {"colleague": bob.name, "access": "write"}
    assert "Nobody else has a working login" in as_user(ana.user).post(page, form | {"colleague": "<b>"}).text
    as_user(ana.user).post(page, form)
    assert settle(lab) == [("refused", "exposes")]
    shown = as_user(ana.user).get(page).text
    assert (f"/home/{ana.name}/.bashrc" in shown, "folder instead" in shown, name in shown) == (True, True, False)
    lab.sh(ana.name, "chmod go= .[!.]*")
    as_user(ana.user).post(page, form)
    assert settle(lab) == [("refused", "umask")]

    before = lab.sh(ana.name, f'{PRIVATE}; getfacl . "$1" "$1/file"', name)
    as_user(ana.user).post(page, form)
    assert settle(lab) == [("active", None)]
    assert can(lab, bob, 'cd "$1" && echo more >>file && umask 077 && echo bob >his', folder)
    assert can(lab, ana, 'cd "$1" && echo ana >>his && echo new >hers', folder)
    assert can(lab, bob, 'cat "$1/hers" && ! ls "$1/.." && ! cat "$1/../.bashrc"', folder)
    assert lab.sandbox.run("portal", "ls", folder).returncode
    assert lab.sh(ana.name, "stat -c %a .") == "710"  # What StrictModes looks at.
    reach = api(ana.user).get("/api/v1/storage/shares/reach/", {"cluster": "sandbox", "path": folder}).json()
    assert [(row["name"], row["access"]) for row in reach["people"] if row["access"] != "none"] == [
        *((ana.name, "write"), (bob.name, "write"))
    ]
    share = Share.objects.get()
    assert escape(share.folder_url) in as_user(bob.user).get("/storage/").text
    assert "hers" in as_user(bob.user).get(share.folder_url).text
    assert (
        "owner can share"
        in api(bob.user)
        .post("/api/v1/storage/shares/", {"cluster": "sandbox", "path": folder, "colleague": ana.name})
        .json()["detail"]
    )

    lifecycle.suspend(bob.user, people.admin, "A sample")
    assert (settle(lab), can(lab, bob, 'cat "$1/his"', folder)) == ([("ended", "closed")], False)
    lifecycle.reinstate(bob.user, people.admin, "A sample")
    as_user(ana.user).post(page, form)
    assert (settle(lab), can(lab, bob, 'cat "$1/hers"', folder)) == ([("active", None)], True)

    for kind in ({"name": "new/file", "file": ""}, {"name": "new folder"}):
        assert as_user(ana.user).post("/files/create/", kind).status_code == 302
    writing.write(RemotePath.typed(ana, "~/saved/file"), [b"new"], writing.NOTHING)
    assert lab.sh(ana.name, "find new* saved -perm /077; cat new/file saved/file") == "new"
    lab.sh(ana.name, "touch late; chmod 644 late")
    assert (settle(lab), can(lab, bob, 'cat "$1/../late"', folder)) == ([("ended", "exposes")], False)
    assert Mail.objects.filter(subject__contains="no longer shared").count() == 2
    lab.sh(ana.name, 'rm late "$1/his"', name)
    as_user(ana.user).post(page, form | {"access": "read"})
    assert (settle(lab), can(lab, bob, 'cat "$1/file" && ! touch "$1/file"', folder)) == ([("active", None)], True)

    assert Holdings(ana).shares == 1
    lab.sh(ana.name, "chmod 700 .")
    assert settle(lab) == [("active", "shut")]
    assert escape(share.folder_url) not in as_user(bob.user).get("/storage/").text
    as_user(ana.user).post(f"/storage/shares/{share.pk}/take-back/")
    assert (settle(lab), can(lab, bob, 'cat "$1/file"', folder)) == ([], False)
    assert lab.sh(ana.name, 'getfacl . "$1" "$1/file"', name) == before
    assert not [event for event in AuditEvent.objects.values() if "pwned" in str(event)]


def test_a_disk_without_acls_says_so(lab, people, project, as_user):
    root, login = lab.sandbox.layout.root / "projects", lab.admit()
    lab.as_admin(f"mount -t ramfs -o mode=755 plain {root}; install -d -o {login.name} {root}/own")
    try:
        folder = lab.until(ask_for_folder(project, lab.cluster, people.coordinator), "ready", "folders")
        assert lab.as_admin(f"stat -c %a {folder.path}") == "2770"
        assert "no default ACL" in as_user(people.coordinator).get(project.get_absolute_url()).text
        page = as_user(login.user).get(Share(owner=login, path=f"{root}/own").get_absolute_url()).text
        assert ("has no ACLs" in page, "Share this folder" in page) == (True, False)
    finally:
        lab.as_admin(f"umount --lazy {root}")


def test_the_helper_makes_only_what_root_allows(lab):
    def make(name, **fields):
        request = {"action": "make_folder", "name": name, "tag": tag, "group": None} | fields
        done = lab.sandbox.run("portal", "sudo", lab.cluster.helper, stdin=json.dumps([request]))
        return json.loads(done.stdout)[0]

    root, tag = lab.sandbox.layout.root / "projects", str(uuid.uuid4())
    own, old, link, grouped, listed = (new_name() for _ in range(5))
    lab.as_admin(f"cd {root}; mkdir -m 700 {old}; ln -s {old} {link}; groupadd project-{grouped}; groupadd {listed}")
    assert make(own) == make(own)
    assert [make(name)["status"] for name in (old, link, grouped)] == ["taken"] * 3
    assert make(own, tag=str(uuid.uuid4()))["status"] == make(own.upper(), tag=str(uuid.uuid4()))["status"] == "taken"
    assert {make(name)["status"] for name in ("..", "a/b", "", ".x", "a\n", 7)} == {"refused"}
    assert {make(listed, group=group)["status"] for group in ("root", listed, f"project-{own}")} == {"refused"}
    with lab.helper_configured(groups=[listed, "portal-users"], project_folders={"root": str(root)}):
        assert make(listed)["status"] == make(listed, group="portal-users")["status"] == "refused"
        assert make(listed, group=listed)["group"] == listed
    with lab.helper_configured(project_folders={"root": "/home/portal", "group_prefix": "p-"}):
        assert "must belong to root" in make(new_name())["message"]
    assert lab.as_admin(f"stat -c '%G %a' {root}/{old}") == "root 700"


def test_the_released_helper_needs_upgrading_and_does_all_else(lab, people, project, as_user, tmp_path):
    helper, source = lab.sandbox.layout.helper, RELEASES[0].unpack(tmp_path) / "clusters/helper_archive.py"
    current = helper.read_bytes()
    helper.write_bytes(runpy.run_path(str(source))["helper_archive"]())
    try:
        lab.until(ask_for_folder(project, lab.cluster, people.coordinator), "failed", "folders")
        assert "needs upgrading" in as_user(people.coordinator).get(project.get_absolute_url()).text
        join(lab, people, project, login := lab.admit())
    finally:
        helper.write_bytes(current)
    folder = lab.until(ask_for_folder(project, lab.cluster, people.coordinator), "ready", "folders")
    lab.run("access")
    assert can(lab, login, 'touch "$1/file"', folder.path)
