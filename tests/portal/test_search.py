import pytest

from accounts.models import Project, User
from clusters.models import Cluster
from jobs.models import Job
from jobs.submission.services import submit_job


@pytest.fixture
def find(login, people, as_user):
    for user, number in [(people.student, "7"), (people.student, "17"), (people.teammate, "8")]:
        job = submit_job(user, login.cluster, "#!/bin/bash\n")
        name = f"fit-{user.username}-{number}"
        Job.objects.filter(pk=job.pk).update(name=name, title=name, scheduler_id=number)
        ids = {"number": number, "job_id": number, "scheduler_id": number}
        login.cluster.queue.create(**ids, name=name, state="running", nodes=1, cpus=1, gpus=0, owner=user.username)

    def find(user, words):
        groups = as_user(user).get("/search/", {"q": words}).context["groups"]
        return {str(title): [found.title for found in group] for title, group in groups}

    return find


def test_ones_own_jobs_lead_to_their_pages_and_others_to_the_queue(find, people):
    assert find(people.student, "fit-") == {
        "My jobs": ["fit-student-17", "fit-student-7"],
        "Queue": ["fit-teammate-8"],
    }


def test_the_job_with_the_very_id_comes_first(find, people):
    assert find(people.student, "7")["My jobs"] == ["fit-student-7", "fit-student-17"]


@pytest.mark.parametrize("setting", [{"privacy": {"jobs": True}}, {"hides_others_jobs": True}])
def test_a_job_that_the_site_hides_is_not_found_by_its_name(find, people, setting):
    Cluster.objects.update(**setting)
    assert find(people.student, "fit-teammate") == {}
    assert find(people.admin, "fit-teammate") == {"Queue": ["fit-teammate-8"]}


def test_people_are_found_only_by_those_who_manage_them(find, people):
    finders = [user for user in vars(people).values() if "People" in find(user, "teammate@")]
    assert finders == [people.professor, people.admin]


@pytest.mark.parametrize("setting", [{"privacy": {"nodes": True}}, {"hidden_since": "2026-01-01T00:00Z"}])
def test_a_private_node_is_found_only_by_staff(find, people, setting):
    assert find(people.student, "GPU0") == {"Nodes": ["gpu01"]}
    Cluster.objects.update(**setting)
    assert find(people.student, "gpu0") == {}
    assert find(people.admin, "gpu0") == {"Nodes": ["gpu01"]}


def test_an_archived_project_is_found_only_by_staff(find, people):
    assert find(people.student, "chemistry") == {"Projects": ["Chemistry"]}
    Project.objects.update(archived_at="2026-01-01T00:00Z")
    assert find(people.student, "chemistry") == {}
    assert find(people.admin, "chemistry") == {"Projects": ["Chemistry"]}


def test_a_page_is_found_by_those_whom_it_is_for(find, people):
    assert find(people.student, "console") == {}
    assert find(people.admin, "console") == {"Pages": ["Console"]}


@pytest.mark.parametrize("words", ["álvaro", "silva álvaro"])
def test_a_name_is_found_as_the_picker_finds_it(find, people, words):
    User.objects.filter(pk=people.student.pk).update(name="Álvaro Silva")
    Project.objects.filter(slug="chem").update(name="Álvaro Silva's group")
    assert find(people.admin, words) == {"People": ["Álvaro Silva"], "Projects": ["Álvaro Silva's group"]}


def test_under_one_login_for_everyone_the_jobs_of_others_are_found_too(find, login, people):
    Cluster.objects.update(identity="shared")
    login.cluster.queue.update(owner=login.cluster.operator)
    Job.objects.update(state="running")
    assert find(people.student, "fit-")["Queue"] == ["fit-teammate-8"]


def test_a_page_is_found_by_what_is_on_it_and_a_cluster_by_staff(find, people):
    assert (find(people.admin, "logo"), find(people.student, "jupyter")) == (
        {"Pages": ["The site"]},
        {"Pages": ["Apps"]},
    )
    assert ["Clusters" in find(user, "lab") for user in (people.admin, people.student)] == [True, False]
