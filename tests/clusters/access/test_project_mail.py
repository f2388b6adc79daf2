"""What members and coordinators read fits what happened."""

from datetime import date

import pytest

from accounts.approvals import memberships
from accounts.models import Membership, Project
from clusters.access.projects import save_project
from clusters.models import ProjectPartition
from tests.support import mail_to


def last_mail(person):
    return mail_to(person.email)[-1]


@pytest.fixture
def member(login, astro, people):
    membership = memberships.add_member(astro, people.coordinator, people.student)
    memberships.mark_active(membership)
    return membership


def test_a_project_with_no_partition_promises_none(login, people, as_user):
    membership = memberships.request_access(Project.objects.get(slug="chem"), people.student, "A thesis")
    memberships.approve(membership, people.other_coordinator)
    memberships.mark_active(membership)
    body = last_mail(people.student).body
    assert "approved your request" in body
    assert "has no partition yet" in body
    assert "can now submit jobs" not in body


def test_someone_who_never_asked_is_told_that_they_were_added(member, people, as_user):
    body = last_mail(people.student).body
    assert "Sample coordinator added you to the project." in body
    assert "partitions (groups of nodes):\n- astro on Lab" in body
    assert "Your request" not in as_user(people.student).get("/projects/astro/").text


def test_a_member_who_comes_back_is_told_so(member, people):
    Membership.objects.update(ends_on=date(2020, 1, 1))
    memberships.expire(member)
    memberships.set_end(member, people.coordinator, date(2070, 1, 1))
    assert last_mail(people.student).subject == "Your expiry date in Astrophysics has changed"
    memberships.mark_active(member)
    assert "renewed your membership" in last_mail(people.student).body


def test_members_hear_that_a_partition_is_gone_and_no_longer_see_active(member, astro, people, as_user):
    save_project(astro, people.admin, [people.coordinator], [])
    for person in (people.student, people.coordinator):
        assert (
            "no longer includes these. Jobs that were already submitted will finish.\n- astro on Lab"
            in last_mail(person).body
        )
    for path in ("/projects/", "/projects/astro/", member.get_absolute_url()):
        page = as_user(people.student).get(path).text
        assert "the project has no partition" in page
        assert ">Active<" not in page


def test_members_hear_of_a_new_partition_and_a_new_account_but_not_of_a_mere_save(member, astro, cluster, people):
    def save(**accounts):
        project_partitions = [
            ProjectPartition(cluster=cluster, name=name, account=account) for name, account in accounts.items()
        ]
        save_project(astro, people.admin, [people.coordinator], project_partitions)

    save(astro="astro")
    assert len(mail_to(people.student.email)) == 1
    save(astro="stars", gpu="stars")
    body = last_mail(people.student).body
    assert "being opened to its members:\n- gpu on Lab" in body
    assert "your scripts name.\n- astro on Lab" in body


def test_coordinators_hear_when_they_are_named_and_removed(astro, people):
    save_project(astro, people.admin, [people.teammate], [])
    assert last_mail(people.teammate).subject == "You are now a coordinator of Astrophysics"
    assert last_mail(people.coordinator).subject == "You are no longer a coordinator of Astrophysics"
