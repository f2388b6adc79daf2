"""Loading a site file again says what it changes, and reverses nothing that was decided in the portal."""

import importlib
from io import StringIO

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from accounts.approvals import memberships
from accounts.models import AuditEvent, Mail, Project, Site, User
from clusters.access.projects import save_project
from clusters.models import Cluster, ProjectPartition
from clusters.setup import host_keys
from clusters.ssh.keys import generate_private_key, public_key_of
from jobs.composer import saved
from jobs.models import JobTemplate, Size
from portal.models import LoadedValues
from tests.person_forms import edit_person
from tests.portal.console.test_cluster_settings import save_settings
from tests.support import mail_to

pytestmark = pytest.mark.slow

FIRST_KEY, SECOND_KEY = (public_key_of(generate_private_key()) for _number in range(2))
FILE = f"""
[site]
remind_days = 2

[[people]]
username = "ana"
name = "Sample ana"
email = "ana@example.org"
is_staff = true

[[people]]
username = "bo"
name = "Sample bo"
email = "bo@example.org"
is_staff = true

[[clusters]]
slug = "lab"
name = "Lab"
host = "127.0.0.1"
operator = "portal"
host_keys = ["{FIRST_KEY}"]
poll_seconds = 15
composer.sizes = [{{ name = "small", partition = "batch", cpus = 2, memory = "4G" }}]
composer.templates = [{{ name = "Hello", script = "echo hello" }}]

[[projects]]
slug = "astro"
name = "Astrophysics"
coordinators = ["bo@example.org"]
partitions = [{{ cluster = "lab", name = "astro" }}]
"""
SIZE = {"name": "small", "partition": "batch", "gpus": 0, "cpus": 2, "memory_mib": "4G", "is_offered": "on"}


@pytest.fixture
def load(transactional_db, tmp_path, monkeypatch):
    """The command would first migrate, which takes longer than the load."""
    monkeypatch.setattr("portal.management.commands.load_site.call_command", lambda *args, **options: None)

    def load(text=FILE, *flags):
        (tmp_path / "site.toml").write_text(text)
        call_command("load_site", tmp_path / "site.toml", *flags, stdout=(output := StringIO()))
        return output.getvalue()

    load()
    return load


@pytest.fixture
def ana(load):
    return User.objects.get(username="ana")


@pytest.fixture
def bo(load):
    return User.objects.get(username="bo")


def everything():
    project = Project.objects.get()
    tables = [User.objects.defer("last_login"), Site.objects, Cluster.objects, Size.objects, JobTemplate.objects]
    project_partitions = list(project.partitions.values("name", "account"))
    return [
        [list(rows.values()) for rows in tables],
        project.name,
        list(project.coordinators.all()),
        project_partitions,
    ]


def edit_project(actor, *, name="Astrophysics", coordinators=("bo",), partitions=(("astro", "astro"),)):
    project, cluster = Project.objects.get(), Cluster.objects.get()
    project.name = name
    project_partitions = [ProjectPartition(cluster=cluster, name=name, account=account) for name, account in partitions]
    save_project(project, actor, User.objects.filter(username__in=coordinators), project_partitions)


def edit_size(staff, **changes):
    fields = SIZE | {"cluster": Cluster.objects.get().pk} | changes
    staff.post(f"/console/site/sizes/{Size.objects.get().pk}/", fields)


def edit_cluster(staff):
    save_settings(staff, name="Renamed", stage="submit")


DECISIONS = {
    "demoted": lambda staff, ana, bo: edit_person(staff, bo, is_staff=False),
    "renamed": lambda staff, ana, bo: edit_person(staff, bo, username="bob", name="Sample bob"),
    "rules": lambda staff, ana, bo: staff.post("/console/site/rules/", {"remind_days": 5, "escalate_days": 7}),
    "connection": lambda staff, ana, bo: edit_cluster(staff),
    "host key": lambda staff, ana, bo: host_keys.pin(
        Cluster.objects.get(), ana, host_keys.OfferedHostKey("127.0.0.1", SECOND_KEY, False)
    ),
    "project's name": lambda staff, ana, bo: edit_project(ana, name="Stars"),
    "coordinators": lambda staff, ana, bo: edit_project(ana, coordinators=["ana"]),
    "partitions": lambda staff, ana, bo: edit_project(ana, partitions=[("big", "stars")]),
    "way in": lambda staff, ana, bo: edit_project(ana, partitions=[("astro", "stars")]),
    "size": lambda staff, ana, bo: edit_size(staff, cpus=4, name="medium"),
    "template": lambda staff, ana, bo: saved.delete_template(JobTemplate.objects.get(), ana),
}


@pytest.mark.parametrize("is_remembered", [True, False], ids=["", "first load after an upgrade"])
@pytest.mark.parametrize("decision", DECISIONS)
def test_a_decision_is_kept_until_the_file_overrules_it(load, ana, bo, as_user, decision, is_remembered):
    staff = as_user(ana)
    if not is_remembered:
        LoadedValues.objects.all().delete()
    loaded = everything()
    DECISIONS[decision](staff, ana, bo)
    decided = everything()
    assert decided != loaded
    for _time in range(2):
        printed = load()
        assert everything() == decided
        assert "# Kept " in printed
        assert "# Changed " not in printed

    assert "# Changed " in load(FILE, "--overrule")
    assert "already agrees" in load()


def test_sizes_that_staff_withdrew_or_added_stay_so(load, ana, as_user):
    edit_size(as_user(ana), is_offered="")
    as_user(ana).post("/console/site/sizes/new/", SIZE | {"cluster": Cluster.objects.get().pk, "name": "own"})
    load()
    assert dict(Size.objects.values_list("name", "is_offered")) == {"small": False, "own": True}
    assert '# Changed resource size small, name: "small" -> nothing' in load(FILE.replace('"small"', '"tiny"'))
    assert set(Size.objects.values_list("name", flat=True)) == {"tiny", "own"}


def test_a_change_to_the_file_is_applied_printed_audited_and_told(load, bo):
    Mail.objects.all().delete()
    edited = FILE.replace('bo@example.org"\nis_staff = true', 'bo@example.org"\nis_staff = false')
    edited = edited.replace("poll_seconds = 15", "poll_seconds = 60").replace("echo hello", "echo hi")
    events, before = AuditEvent.objects.count(), everything()
    assert "# Would change person bo, is_staff: true -> false" in load(edited, "--dry-run")
    assert (AuditEvent.objects.count(), everything(), Mail.objects.count()) == (events, before, 0)

    assert [line for line in load(edited).splitlines() if line.startswith("# Changed")] == [
        "# Changed person bo, is_staff: true -> false",
        "# Changed cluster lab, poll_seconds: 15 -> 60",
        '# Changed cluster lab, templates.Hello.script: "echo hello" -> "echo hi"',
    ]
    assert AuditEvent.objects.count() == events + 3
    assert AuditEvent.objects.filter(people__person=bo).first().changes == {"is_staff": [True, False]}
    assert "no longer an administrator" in mail_to(bo.email)[0].body


def test_the_file_and_the_portal_each_keep_their_change_to_one_list(load, ana, bo):
    edit_project(ana, coordinators=["ana", "bo"])
    load(FILE.replace('coordinators = ["bo@example.org"]', "coordinators = []"))
    assert list(Project.objects.get().coordinators.all()) == [ana]
    assert mail_to(bo.email)[-1].subject == "You are no longer a coordinator of Astrophysics"


def test_members_hear_that_the_file_took_a_partition(load, ana, bo):
    memberships.add_member(Project.objects.get(), bo, ana)
    load(FILE.replace('[{ cluster = "lab", name = "astro" }]', "[]"))
    assert "no longer includes these" in mail_to(ana.email)[-1].body


@pytest.mark.parametrize("flags", [[], ["--overrule"]])
def test_an_old_address_gives_nobody_its_first_holders_roles(load, bo, flags):
    User.objects.filter(pk=bo.pk).update(email="new@example.org")
    assert '# Kept person bo, email: the portal has "new@example.org"' in load(FILE, *flags)
    successor = User.objects.create_user("successor", "bo@example.org", name="Sample successor")
    load(FILE, *flags)
    assert set(User.objects.staff().values_list("username", flat=True)) == {"ana", "bo"}
    assert list(Project.objects.get().coordinators.all()) == [bo]
    assert User.objects.get(email="bo@example.org") == successor


def test_the_file_can_give_an_old_address_to_a_new_person(load, bo):
    User.objects.filter(pk=bo.pk).update(email="new@example.org")
    newcomer = '[[people]]\nusername = "cy"\nname = "Sample cy"\nemail = "bo@example.org"\n'
    load(newcomer)
    load(FILE.replace("bo@", "new@") + newcomer)
    assert set(User.objects.values_list("username", "email", "is_staff").exclude(username="ana")) == {
        ("bo", "new@example.org", True),
        ("cy", "bo@example.org", False),
    }


def test_the_file_cannot_remove_the_last_administrator(load):
    with pytest.raises(CommandError, match=r"line 15: people\[2\].is_staff: .* only administrator"):
        load(FILE.replace("is_staff = true", "is_staff = false"))
    assert User.objects.staff().count() == 2

    successor = '[[people]]\nusername = "cy"\nname = "Sample cy"\nemail = "cy@example.org"\nis_staff = true\n'
    load(FILE.replace("is_staff = true", "is_staff = false") + successor)
    assert User.objects.staff().get().username == "cy"


def test_decisions_that_the_release_recorded_are_kept_and_the_files_own_changes_apply(load, ana, bo):
    """The events are worded as that version wrote them."""
    LoadedValues.objects.all().delete()
    User.objects.filter(pk=bo.pk).update(is_staff=False, email="new@example.org")
    Site.objects.update(remind_days=5)
    Cluster.objects.update(host_keys=[SECOND_KEY])
    Size.objects.update(cpus=4)
    Project.objects.get().coordinators.clear()
    ProjectPartition.objects.all().delete()
    for action, subject, detail in [
        ("record.edited", "Sample bo", "email: new@example.org; is_staff: False"),
        ("record.edited", "textos e regras", "remind_days: 5"),
        ("record.edited", "small", "cpus: 4"),
        ("host_key.pinned", "lab", ""),
        ("project.saved", "astro", "coordinators: ; partitions: "),
    ]:
        AuditEvent.objects.create(actor=ana, action=action, subject=subject, detail=detail)
    importlib.import_module("portal.migrations.0002_file_audit_events").file_events(apps, None)
    decided = everything()
    for _time in range(2):
        assert load().count("# Kept ") == 7
        assert everything() == decided

    LoadedValues.objects.all().delete()
    printed = load(FILE.replace("poll_seconds = 15", "poll_seconds = 60").replace("Sample ana", "Sample anna"))
    assert printed.count("# Changed ") == 2
