"""read.sh against stand-ins for the quota tools, and the pages that show what it read."""

import html
import os
import re
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from accounts.approvals import memberships
from clusters.models import Cluster
from clusters.shell import NotSent
from storage.models import QuotaCheck, Reading, StorageSettings
from storage.quotas import checks
from tests.storage.test_quota_formats import GPFS, HEAD

MINE = "/api/v1/storage/quotas/mine/?cluster=lab"
ASKS = 'hx-post="/storage/check/'
NOT_ENABLED = "echo 'quota: Mountpoint (or device) / not found or has no quota enabled.' >&2; exit 1"


def words(page):
    return re.sub(r"\s+", " ", html.unescape(strip_tags(page.text)))


def configure(login, *file_systems, **commands):
    StorageSettings(login.cluster_id, list(file_systems), commands).save()


def check(login):
    checks.ask(login.cluster, login.user)
    checks.check_quotas(login.cluster)
    return list(login.quota_readings.all())


def table(row, holder="user ada (uid $(id -u))"):
    return f"cat <<END\nDisk quotas for {holder}: \n{HEAD}{row}\nEND"


@pytest.fixture
def disk(shell):
    """A roomy one, whatever this machine's own is like."""

    def of_type(kind, figures="10 990 5 95"):
        answers = f"*fstype*) echo {kind};; *source*) echo /dev/fs1;; *target*) echo /home;; *) echo {figures};;"
        shell.stand_in("df", f'echo Heading; case "$*" in {answers} esac')

    of_type("nfs4")
    return of_type


def test_a_home_that_is_over_warns_on_home_and_in_the_composer_until_it_is_known_not_to_be(shell, disk, login, as_user):
    student = as_user(login.user)
    assert ASKS in student.get("/").text
    checks.check_quotas(login.cluster)
    assert not QuotaCheck.objects.exists()  # Nobody is read who has not looked.

    row = table("/dev/sdb1 2048* 1024 4096 4102444800 95 100 0 0")
    # The real one answers only for a mount point.
    shell.stand_in("quota", f'[ "${{!#}}" = /home ] || {{ {NOT_ENABLED}; }}\n{row}\nexit 1')
    assert student.post("/storage/check/?cluster=lab", headers={"HX-Request": "true"}).status_code == 204
    assert "Asking the cluster" in student.get("/storage/").text
    checks.check_quotas(login.cluster)
    for path in ("/", "/jobs/new/"):
        page = student.get(path)
        assert "Home directory (Lab): 2.0 MB of the quota of 1.0 MB is in use (200%)." in words(page)
        assert "under the quota by 2100-01-01 00:00 UTC" in page.text
        assert "It has 95 of the 100 files" in page.text
        assert ASKS not in page.text
    assert "go up to 4.0 MB, the hard limit" in words(student.get("/storage/"))
    QuotaCheck.objects.update(tried_at=timezone.now() - timedelta(minutes=5))
    assert ASKS in student.get("/").text  # They may have made room since.

    shell.stand_in("quota", "echo 'quota: error while getting quota: Connection refused' >&2; exit 1")
    [before], [after] = list(login.quota_readings.all()), check(login)
    assert (after.read_at, after.space) == (before.read_at, before.space)
    assert "Connection refused" in student.get("/storage/").text
    Reading.objects.update(read_at=timezone.now() - timedelta(days=2))
    assert check(login)[0].space is None

    QuotaCheck.objects.update(tried_at=timezone.now() - timedelta(minutes=5))
    assert (ASKS in student.get("/").text, ASKS in student.get("/storage/").text) == (False, True)


def test_the_whole_disk_is_no_quota_unless_the_site_says_so(shell, disk, login, as_user, api):
    shell.stand_in("quota", NOT_ENABLED)
    disk("ext4", "950 50 5 95")
    check(login)
    [home] = api(login.user).get(MINE).json()["results"]
    assert (home["has_quota"], home["space"], home["problem"], home["needs_warning"]) == (False, None, "", False)
    said = words(as_user(login.user).get("/storage/"))
    assert "No quota is known here. The whole disk, which everyone shares, has 50 bytes free of 1000 bytes." in said
    assert "%" not in said

    disk("ext4", "990 10 5 95")
    check(login)
    assert "The whole disk, which everyone shares, has only 10 bytes free." in words(as_user(login.user).get("/"))

    configure(login, {"name": "Home", "path": "~", "method": "df"})
    check(login)
    [home] = api(login.user).get(MINE).json()["results"]
    assert (home["space"]["percent"], home["files"]["hard"], home["disk_bytes"]) == (99, 100, None)


def test_lustre_and_gpfs_are_recognised_and_asked_about_the_person_the_group_or_the_folder(shell, disk, login):
    configure(login, *({"name": kind, "path": "~", "quota_of": kind} for kind in ("user", "group", "folder")))
    row = table("/lustre 1 2 3 - 4 5 6 -")
    shell.stand_in("lfs", f'[ $1 = project ] && exec echo "   42 P ."\necho "$*" >>~/asked\n{row}')
    shell.stand_in("mmlsattr", "echo 'storage pool name:    system'; echo 'fileset name:         home'")
    shell.stand_in("mmlsquota", f'echo "$*" >>~/asked\ncat <<END\n{GPFS}END')
    disk("lustre")
    assert [reading.hard_bytes for reading in check(login)] == [3072] * 3
    disk("gpfs")
    assert [reading.hard_bytes for reading in check(login)] == [122880] * 3
    user, group = f"-u {os.getuid()}", f"-g {shell.home.stat().st_gid}"
    assert (shell.home / "asked").read_text().splitlines() == [
        *(f"quota {holder} {shell.home}" for holder in (user, group, "-p 42")),
        *(f"{holder} -v -Y fs1" for holder in (user, group, "-j home")),
    ]

    Reading.objects.all().delete()
    (shell.bin / "mmlsquota").unlink()
    assert check(login)[0].problem == "mmlsquota is not installed."


def test_a_project_s_figures_are_for_its_members(shell, disk, login, astro, people, as_user, api, tmp_path):
    (tmp_path / "astro").mkdir()
    projects = {"name": "Space", "path": f"{tmp_path}/$PROJECT", "method": "command", "command": "own"}
    scratch = {"name": "Scratch", "path": f"{tmp_path}/scratch/$USER"}
    configure(login, projects, scratch, own='[ "$1" -ef . ] && echo "used_bytes=${#PROJECT} hard_bytes=5"')
    memberships.add_member(astro, people.coordinator, login.user)
    people.other_coordinator.coordinated_projects.get().coordinators.add(login.user)  # That one has no folder.

    _home, missing, shared = check(login)
    assert missing.problem == f"{tmp_path}/scratch/student does not exist, or is closed to student."
    assert (shared.title, shared.quota_of, shared.space.level) == ("Space: Astrophysics", "group", "full")
    assert "Jobs that write there will fail." in as_user(login.user).get("/").text
    route = "/api/v1/storage/quotas/project/?project=astro"
    for person, may_see in ((login.user, True), (people.coordinator, True), (people.teammate, False)):
        assert ("5 bytes of 5 bytes (100%)" in words(as_user(person).get("/projects/astro/"))) == may_see
        assert api(person).get(route).json().get("count") == (1 if may_see else None)

    configure(login, projects, own="echo private words >&2; false")
    check(login)
    answers = [api(person).get(route).json()["results"] for person in (login.user, people.coordinator)]
    assert [(one["problem"], one["space"]["used"]) for [one] in answers] == [("private words", 5), ("", 5)]
    Reading.objects.all().delete()
    check(login)
    assert [api(person).get(route).json()["count"] for person in (login.user, people.coordinator)] == [1, 0]

    Reading.objects.update(problem="")
    configure(login, projects | {"path": "/elsewhere/$PROJECT"}, own="true")
    assert api(people.coordinator).get(route).json()["count"] == 0


def test_no_page_asks_for_a_check_that_a_restored_portal_would_refuse(login, as_user):
    Cluster.objects.update(restored_at=timezone.now())
    assert "/storage/check/" not in as_user(login.user).get("/").text


def test_someone_who_cannot_be_reached_holds_up_nobody(shell, disk, login, people, monkeypatch, api):
    def shell_of(one):
        if one == login:
            raise NotSent("No route.")
        return shell

    monkeypatch.setattr(checks, "shell_of", shell_of)
    for person in (login.user, people.teammate):
        assert api(person).post("/api/v1/storage/quotas/check/", {"cluster": "lab"}).json()["is_being_checked"]
    checks.check_quotas(login.cluster)
    answers = [api(person).get(MINE).json() for person in (login.user, people.teammate)]
    assert [(one["is_being_checked"], one["problem"], one["count"]) for one in answers] == [
        (False, "No route.", 0),
        (False, "", 1),
    ]
