import pytest

from accounts.models import Project
from clusters.models import Cluster, Partition

FORM = {"name": "Biology", "slug": "bio", "coordinated_by": "student@example.org lecturer"}


def test_staff_make_a_project_from_the_partitions_as_they_are_set_up(cluster, people, as_user):
    Partition.objects.create(cluster=cluster, name="wet", allowed_accounts=["bio"])
    Partition.objects.create(cluster=cluster, name="dry", allowed_groups=["biologists"])
    staff = as_user(people.admin)
    fields = staff.get("/projects/new/").context["form"].fields
    assert (fields["partition-lab-gpu"].disabled, "partition-lab-astro" in fields) == (True, False)

    staff.post("/projects/new/", FORM | {"partition-lab-wet": "bio:", "partition-lab-dry": ":biologists"})
    project = Project.objects.get(slug="bio")
    assert list(project.partitions.values_list("name", "account", "group")) == [
        ("dry", "", "biologists"),
        ("wet", "bio", ""),
    ]
    assert set(project.coordinators.all()) == {people.student, people.other_professor}


def test_another_projects_account_is_refused_and_nothing_is_saved(cluster, people, as_user):
    Partition.objects.create(cluster=cluster, name="wet", allowed_accounts=["astro"])
    assert "already serves" in as_user(people.admin).post("/projects/new/", FORM | {"partition-lab-wet": "astro:"}).text
    assert not Project.objects.filter(slug="bio").exists()


def test_a_coordinator_sees_who_is_on_their_machines(cluster, people, as_user):
    cluster.queue.create(
        scheduler_id="7", number=7, owner="visitor", partition="astro", state="running", nodes=1, cpus=8, gpus=0
    )
    assert [
        "visitor" in as_user(person).get("/projects/astro/").text for person in (people.coordinator, people.student)
    ] == [True, False]


@pytest.mark.parametrize("path", ["/projects/new/", "/clusters/new/", "/console/site/snippets/new/"])
def test_a_short_name_with_a_space_is_refused_in_plain_words(cluster, people, as_user, path):
    form = as_user(people.admin).post(path, {"slug": "Bio Lab"}).context["form"]
    assert form.errors["slug"] == ["Use only the letters a to z, digits, - and _, with no spaces."]


def test_editing_a_project_keeps_its_partitions_on_a_cluster_that_is_not_connected(cluster, people, astro, as_user):
    Cluster.objects.update(is_connected=False)
    staff = as_user(people.admin)
    form = staff.get("/projects/astro/edit/").context["form"]
    staff.post("/projects/astro/edit/", {field.name: field.value() or "" for field in form})
    assert astro.partitions.exists()
