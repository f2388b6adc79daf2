"""A new student joins their supervisor's project. tests/history has what they then get in Slurm."""

import pytest
from django.core.management import CommandError, call_command

from accounts.approvals import admission, first_project
from accounts.models import AccountRequest, Membership, Project, Site
from tests.support import mail_to


@pytest.fixture
def labs(cluster, people):
    """The professor coordinates physics, and their one student is in optics."""
    physics = Project.objects.create(slug="physics", name="Physics")
    optics = Project.objects.create(slug="optics", name="Optics", parent=physics)
    for project in (physics, optics):
        project.accounts.create(cluster=cluster, name=project.slug)
    physics.coordinators.add(people.professor)
    optics.memberships.create(user=people.student, state="active")
    return optics, physics


def joined(name="applicant"):
    return list(Membership.objects.filter(user__username=name).values_list("project__slug", "state"))


def test_a_project_that_only_owns_a_partition_takes_in_nobody(cluster, astro, people, application, as_user):
    astro.coordinators.add(people.professor)
    assert 'name="project"' not in as_user(people.professor).get(application.get_absolute_url()).text
    admission.approve(application, people.professor)
    assert joined() == []


def test_the_inbox_names_the_likeliest_project_and_approving_joins_it(labs, people, application, as_user, api):
    assert first_project.choices(people.professor) == list(labs)
    assert api(people.professor).get("/api/v1/account-requests/").json()["results"][0]["project"] == "optics"
    professor = as_user(people.professor)
    assert "To join Optics" in professor.get("/requests/").text
    professor.post("/requests/", {"decision": "approve", "request": f"account:{application.pk}"})
    assert joined() == [("optics", "approved")]


@pytest.mark.parametrize(("choice", "result"), [("physics", [("physics", "approved")]), ("", [])])
def test_the_first_approvers_choice_stands_for_the_second(labs, people, application, as_user, choice, result):
    Site.objects.create(staff_decide_too=True)
    as_user(people.professor).post(application.get_absolute_url(), {"decision": "approve", "project": choice})
    admission.approve(application, people.admin)
    assert joined() == result


def test_nobody_chooses_another_supervisors_project(labs, cluster, people, application, as_user, api):
    Project.objects.get(slug="chem").accounts.create(cluster=cluster, name="chem")
    page = as_user(people.professor).post(application.get_absolute_url(), {"decision": "approve", "project": "chem"})
    answer = api(people.professor).post(f"/api/v1/account-requests/{application.pk}/approve/", {"project": "chem"})
    assert (page.status_code, answer.status_code, AccountRequest.objects.get().state) == (200, 409, "pending")


def test_a_supervisor_who_is_only_a_member_leaves_the_decision_to_the_coordinators(cluster, people, application):
    chem = Project.objects.get(slug="chem")
    chem.accounts.create(cluster=cluster, name="chem")
    chem.memberships.create(user=people.professor, state="active")
    admission.approve(application, people.professor)
    assert (joined(), len(mail_to(people.other_coordinator.email))) == ([("chem", "pending")], 1)


@pytest.mark.parametrize(("is_staffs_choice", "state"), [(True, "approved"), (False, "pending")])
def test_staffs_approval_counts_only_for_the_project_they_chose(cluster, people, application, is_staffs_choice, state):
    Site.objects.create(staff_decide_too=True)
    chem = Project.objects.get(slug="chem")
    chem.accounts.create(cluster=cluster, name="chem")
    chem.memberships.create(user=people.professor, state="active")
    admission.approve(application, people.admin, project=chem if is_staffs_choice else None)
    admission.approve(application, people.professor, project=chem)
    assert joined() == [("chem", state)]


def test_a_class_joins_only_the_project_that_was_chosen_for_it(labs, people, as_user, tmp_path):
    professor, form = as_user(people.professor), {"name": "Lenses", "text": "a@example.org"}
    assert professor.post("/classes/new/", form).context["project_form"]["project"].value() is None
    professor.post("/classes/new/", form | {"send": 1, "project": "physics"})
    more = professor.post("/classes/new/", form | {"text": "b@example.org"})
    assert more.context["project_form"]["project"].value() == "physics"

    (roster := tmp_path / "other.csv").write_text("b@example.org")
    with pytest.raises(CommandError):
        call_command("import_people", roster, supervisor=people.professor.email, project="astro")
    call_command("import_people", roster, supervisor=people.professor.email)
    for request in AccountRequest.objects.all():
        admission.accept_invitation(request, name="Sample", login=f"{request.email[0]}_student")
    assert (joined("a_student"), joined("b_student")) == ([("physics", "approved")], [])
