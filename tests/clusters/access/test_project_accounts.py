"""Projects that are accounts, nest and share a partition, as far as the database decides it."""

import tomllib
from importlib import import_module

import pytest
from django.apps import apps

from accounts.approvals import memberships
from accounts.models import Project
from clusters.access import archiving
from clusters.access.grants import plan_grants
from clusters.access.open_partitions import open_partitions
from clusters.models import Catalog, Grant, ProjectAccount
from clusters.schedulers.values import AssociationSet
from clusters.snapshot.capacity import offers
from clusters.snapshot.visibility import QueueReader
from core.errors import Conflict
from portal.site_file import Load, SiteFileError, load_site
from portal.site_file.export import export_site
from tests.support import mail_to


@pytest.fixture
def chem(cluster):
    project = Project.objects.get(slug="chem")
    project.accounts.create(cluster=cluster, name="chem")
    return project


def accounts():
    return set(ProjectAccount.objects.values_list("project__slug", "name", "is_for_partition"))


def edit(client, slug, changes):
    form = client.get(f"/projects/{slug}/edit/").context["form"]
    shown = {field.name: field.value() or "" for field in form}
    shown["coordinated_by"] = " ".join(person.username for person in shown["coordinated_by"])
    return client.post(f"/projects/{slug}/edit/", shown | changes)


def leaving(cluster):
    plan_grants(cluster)
    return set(Grant.objects.filter(state="unwanted").values_list("account", "is_group"))


def test_the_upgrade_makes_each_partitions_account_its_projects(cluster, astro):
    astro.partitions.create(cluster=cluster, name="gpu", account="astro")
    astro.partitions.create(cluster=cluster, name="batch", group="stars")
    ProjectAccount.objects.all().delete()
    import_module("clusters.migrations.0025_accounts_of_partitions").record_accounts(apps, None)
    assert accounts() == {("astro", "astro", True)}


@pytest.mark.parametrize("own", ["", "Astro,"])
def test_an_account_goes_with_its_partition_unless_it_is_the_projects_own(login, astro, people, as_user, own):
    memberships.add_member(astro, people.coordinator, people.student)
    plan_grants(login.cluster)
    assert edit(as_user(people.admin), "astro", {"partition-lab-astro": "", "accounts-lab": own}).status_code == 302
    expected = ({("astro", "astro", False)}, set(), 0) if own else (set(), {("astro", False)}, 1)
    assert (accounts(), leaving(login.cluster), len(mail_to(people.student.email))) == expected


def test_the_form_refuses_a_wrong_account_and_a_circle(cluster, chem, astro, people, as_user):
    Catalog.objects.create(cluster=cluster, accounts=[{"name": name} for name in ("general", "astro", "chem")])
    Project.objects.filter(pk=chem.pk).update(parent=astro)
    staff, before = as_user(people.admin), accounts()
    for changes, words in [
        ({"accounts-lab": "astor"}, "Slurm has no account astor"),
        ({"accounts-lab": "chem"}, "already serves the project chem"),
        ({"accounts-lab": "general"}, "already serves everyone"),
        ({"parent": chem.pk}, "cannot be part of itself"),
    ]:
        assert words in edit(staff, "astro", changes).text
    assert (accounts(), Project.objects.get(slug="astro").parent) == (before, None)


def test_two_projects_share_a_partition_each_by_its_own_account(login, chem, astro, people, as_user):
    cluster = login.cluster
    cluster.partitions.filter(name="astro").update(allowed_accounts=["astro", "chem"])
    held = [AssociationSet("student", "chem")]
    assert list(open_partitions(cluster, held, [])) == ["astro"]

    edit(as_user(people.admin), "chem", {"partition-lab-astro": "chem:"})
    chem.memberships.create(user=people.student, state="active")
    assert list(open_partitions(cluster, held, [])) == []
    member, outsider = (
        {offer.name: offer for offer in offers(cluster, person)}["astro"]
        for person in (people.student, people.teammate)
    )
    assert (member.accounts, member.project) == (["chem"], chem)
    assert (outsider.is_open, outsider.owners) == (False, "Astrophysics, Chemistry")


def test_a_sub_project_may_use_its_parents_partition_where_slurm_admits_it(login, chem, astro, people):
    Project.objects.filter(pk=chem.pk).update(parent=astro)
    chem.memberships.create(user=people.student, state="active")
    for admitted, offered in [(["astro"], []), (["astro", "chem"], ["chem"])]:
        login.cluster.partitions.filter(name="astro").update(allowed_accounts=admitted)
        assert {offer.name: offer.accounts for offer in offers(login.cluster, people.student)}["astro"] == offered
        assert list(open_partitions(login.cluster, [AssociationSet("student", "chem")], [])) == []


def test_a_coordinator_manages_the_projects_below_and_none_above(login, chem, astro, people, as_user):
    salts = Project.objects.create(slug="salts", name="Salts", parent=chem)
    Project.objects.filter(pk=chem.pk).update(parent=astro)
    below = memberships.request_access(Project.objects.get(pk=salts.pk), people.student, "Crystals")
    assert [len(mail_to(person.email)) for person in (people.other_coordinator, people.coordinator)] == [1, 0]
    above = memberships.request_access(astro, people.student, "Stars")

    assert as_user(people.other_coordinator).get(above.get_absolute_url()).status_code == 404
    for decision, state in [("approve", "approved"), ("revoke", "revoked")]:
        as_user(people.coordinator).post(below.get_absolute_url(), {"decision": decision, "reason": "So"})
        assert salts.memberships.get().state == state


def test_a_coordinator_sees_members_jobs_under_the_accounts_below_and_not_under_another_projects(
    login, chem, astro, people
):
    cluster = login.cluster
    cluster.privacy = {"jobs": True}
    chem.partitions.create(cluster=cluster, name="astro", account="chem")
    for project in (chem, astro):
        project.memberships.create(user=people.student, state="active")
    jobs = [("student", "chem", "batch"), ("student", "astro", "astro"), ("teammate", "chem", "batch")]
    for number, (owner, account, partition) in enumerate(jobs):
        size = {"scheduler_id": number, "number": number, "nodes": 1, "cpus": 1, "gpus": 0}
        cluster.queue.create(owner=owner, account=account, partition=partition, state="running", **size)

    def seen(person):
        return sorted(QueueReader(cluster, person).entries.values_list("number", flat=True))

    assert (seen(people.other_coordinator), seen(people.coordinator)) == ([0], [1])
    Project.objects.filter(pk=chem.pk).update(parent=astro)
    assert (seen(people.other_coordinator), seen(people.coordinator)) == ([0], [0, 1])


def test_projects_are_archived_from_below_and_restored_from_above(login, chem, astro, people, as_user):
    Project.objects.filter(pk=chem.pk).update(parent=astro)
    chem.memberships.create(user=people.student, state="active")
    with pytest.raises(Conflict, match="Chemistry"):
        archiving.archive(astro, people.admin, "Over")
    assert "The account chem on Lab" in as_user(people.admin).get("/projects/chem/archive/").text
    archiving.archive(chem, people.admin, "Over")
    assert "- chem on Lab" in mail_to(people.student.email)[-1].body
    archiving.archive(astro, people.admin, "Over")
    with pytest.raises(Conflict, match="Astrophysics"):
        archiving.restore(chem, people.admin)


def test_an_adopted_member_leaves_the_projects_group_too_and_gets_what_staff_add_later(login, chem, people, as_user):
    cluster = login.cluster
    chem.partitions.create(cluster=cluster, name="gpu", group="chemists")
    adopted = [
        chem.memberships.create(user=one, state="active", is_adopted=True) for one in (login.user, people.teammate)
    ]
    memberships.revoke(adopted[0], people.admin, "Left")
    assert leaving(cluster) == {("chem", False), ("chemists", True)}
    of_teammate = Grant.objects.filter(login__user=people.teammate).values_list("account", flat=True)
    assert set(of_teammate.all()) == {"general"}

    edit(as_user(people.admin), "chem", {"description": "Only words"})
    plan_grants(cluster)
    assert set(of_teammate.all()) == {"general"}
    edit(as_user(people.admin), "chem", {"accounts-lab": "chem salts"})
    plan_grants(cluster)
    assert set(of_teammate.all()) == {"general", "chem", "chemists", "salts"}


def test_a_program_that_knows_neither_accounts_nor_parents_leaves_them(chem, astro, people, api, as_user):
    staff = api(people.admin)
    old = {"slug": "chem", "name": "Chemistry", "coordinators": [], "partitions": []}
    own = [{"cluster": "lab", "name": "chem"}, {"cluster": "lab", "name": "salts"}]
    staff.put("/api/v1/projects/chem/", old | {"parent": "astro", "accounts": own})
    answer = staff.put("/api/v1/projects/chem/", old).json()
    assert (answer["parent"], answer["accounts"]) == ("astro", own)
    assert "Chemistry" in as_user(people.student).get("/search/?q=salts").text

    shown = staff.get("/api/v1/projects/astro/").json()
    assert staff.put("/api/v1/projects/astro/", shown).json()["accounts"] == []
    assert staff.put("/api/v1/projects/astro/", shown | {"parent": "chem"}).status_code == 400


def test_a_site_file_nests_in_any_order_exports_whole_and_keeps_later_decisions(cluster, chem, people, as_user):
    tables = [
        {"slug": "salts", "name": "Salts", "parent": "wet", "accounts": [{"cluster": "lab", "name": "salts"}]},
        {"slug": "wet", "name": "Wet", "parent": "chem"},
    ]
    load_site({"projects": tables})
    assert [one.slug for one in Project.objects.get(slug="salts").ancestors] == ["wet", "chem"]
    load_site({"projects": tomllib.loads(export_site(people.admin))["projects"]}, load := Load())
    assert load.changed == []
    for table, words in [({"parent": "salts"}, "part of itself"), ({"parent": "none"}, "no project")]:
        with pytest.raises(SiteFileError, match=words):
            load_site({"projects": [{"slug": "chem"} | table]})

    edit(as_user(people.admin), "salts", {"parent": "", "accounts-lab": ""})
    load_site({"projects": tables}, load := Load())
    assert (load.changed, len(load.kept), Project.objects.get(slug="salts").parent) == ([], 2, None)
