from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.approvals import lifecycle, memberships
from accounts.models import AuditEvent, Mail, Membership, Project, User
from adoption.importing import applying, drafts, undoing
from adoption.importing.survey import Restriction
from allocations.models import Consumer
from clusters.access import archiving
from clusters.access.grants import plan_grants
from clusters.access.specs import unmet_specs
from clusters.models import Drift, Grant
from core.errors import Conflict
from tests.adoption.importing.sample import PAGE, draft, found, in_a_browser, person, plan, survey
from tests.ledger import enter, record


def members(slug):
    return sorted(Membership.objects.granted().filter(project__slug=slug).values_list("user__username", flat=True))


def test_it_makes_people_projects_and_supervisors_and_leaves_the_reconciler_nothing_to_do(cluster, people):
    in_a_browser(cluster)
    ana, optics = person("ana"), Project.objects.get(slug="optics")
    assert (ana.email, ana.supervisor, ana.has_usable_password()) == ("ana@example.org", person("head"), False)
    assert (person("head").is_supervisor, person("head").supervisor, person("cleo").email) == (True, None, "")
    assert (ana.logins.get().is_proven, ana.logins.get().last_active_on) == (False, date(2025, 3, 4))
    assert (members("optics"), members("astro")) == (["ana", "bea", "head"], ["ana"])
    assert optics.parent == Project.objects.get(slug="astro").parent
    assert list(optics.parent.coordinators.all()) == [person("head")]
    assert list(optics.partitions.values_list("name", "account")) == [("laser", "optics")]
    assert sorted(cluster.project_accounts.own().values_list("name", flat=True)) == ["astro", "optics", "physics"]
    assert (plan_grants(cluster), unmet_specs(cluster), Mail.objects.count()) == ([], {}, 0)
    assert not plan(cluster).has_work


def test_the_number_of_queries_does_not_follow_the_number_of_people(cluster, people):
    def queries(numbers):
        read = survey(cluster, *(found(f"p{number}", 3000 + number, "optics") for number in numbers))
        with CaptureQueriesContext(connection) as made:
            in_a_browser(cluster, read)
            undoing.undo_import(cluster, None, undoing.last_import(cluster).pk)
        return len(made)

    assert queries(range(25)) == queries(range(2))


@pytest.mark.parametrize(
    ("others", "table", "words"),
    [
        ([found("dan", 2004, other_uids=[5])], "", "dan: This name has more than one uid: 2004, 5"),
        ([found("dan", 2001)], "", "dan: It has the same uid as ana"),
        ([found("dan", 2004, comment_addresses=["bea@example.org"])], "", "dan: It has the same address as bea"),
        ([], "login,email\ncleo,Ana@Example.org", "cleo: It has the same address as ana"),
        ([], "login,name\nana,Ana\nzoe,Zoe", "Row 3: The cluster has no user “zoe”"),
        ([], "login,name\nana,Ana\nAna,Anna", "Row 3: ana is also in row 2"),
        ([], "login,supervisor\nana,Nobody", "ana: Supervisor: “Nobody” is neither"),
        ([], "login,email\ncleo,student@example.org", "who has a login on this cluster already"),
        ([], "login,email\ncleo,applicant@example.org", "has a pending request"),
        ([], "login,email\ncleo,chemist@example.org", "importing would lock it"),
    ],
)
def test_bad_input_is_named_and_nothing_is_applied(login, application, people, others, table, words):
    User.objects.filter(username="chemist").update(is_active=False)
    read, before = survey(login.cluster, *others), User.objects.count()
    assert words in " ".join(plan(login.cluster, read, table).errors)
    with pytest.raises(ValidationError):
        in_a_browser(login.cluster, read, table)
    assert User.objects.count() == before


def test_an_import_that_is_cut_off_leaves_nothing_but_its_draft(cluster, people, monkeypatch):
    def die(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(Membership.objects, "bulk_create", die)
    with pytest.raises(KeyboardInterrupt):
        in_a_browser(cluster)
    monkeypatch.undo()
    assert (cluster.logins.count(), Project.objects.count(), cluster.imports.get().state) == (0, 2, "draft")
    applying.apply_draft(cluster, people.admin, drafts.plan_of(cluster.imports.get()).version)
    assert cluster.logins.count() == 4


def test_only_staff_apply_and_only_what_they_saw_lately(cluster, people):
    version = plan(cluster).version
    with pytest.raises(PermissionDenied):
        applying.apply_draft(cluster, people.professor, version)
    with drafts.correcting(cluster, people.admin) as corrections:
        corrections.correct_people(["ana"], "leave_out", "")
    with pytest.raises(ValidationError, match="changed since this preview"):
        applying.apply_draft(cluster, people.admin, version)
    with pytest.raises(ValidationError, match="more than a day ago"):
        in_a_browser(cluster, survey(cluster, read_at=timezone.now() - timedelta(days=2)))


@pytest.mark.parametrize("fields", [{"identity": "shared"}, {"is_read_only": True}, {"restored_at": timezone.now()}])
def test_some_clusters_take_no_import(cluster, people, fields):
    type(cluster).objects.update(**fields)
    with pytest.raises(Conflict):
        drafts.ask_to_read(cluster, people.admin)


def test_staff_correct_many_at_once_on_the_pages(cluster, people, as_user):
    staff, stored = as_user(people.admin), draft(cluster)
    cluster.drift.create(kind=Drift.Kind.EXTRA_ASSOCIATION, name="ana", place="astro")
    table = SimpleUploadedFile("list.csv", "Логин;ФИО;Почта\ncleo;Клео Пример;cleo@example.org".encode("cp1251"))
    assert "list.csv" in staff.post(f"{PAGE}people/", {"step": "table", "file": table}, follow=True).text
    correct = {"step": "correct", "action": "supervisor", "value": "lecturer@example.org"}
    staff.post(f"{PAGE}people/?project=account:astro", correct | {"everyone": "on"})
    staff.post(f"{PAGE}people/", correct | {"action": "leave_out", "login": "bea"})
    staff.post(f"{PAGE}people/", correct | {"action": "no_member", "value": "optics", "login": "ana"})
    refused = staff.post(f"{PAGE}people/", correct | {"action": "address", "login": ["ana", "head"]})
    assert "Select only one row" in refused.text
    staff.post(f"{PAGE}projects/", {"action": "name", "value": "Lasers", "project": "account:optics"})
    staff.post(f"{PAGE}projects/", {"action": "coordinators", "value": "ana, chemist", "project": "account:optics"})
    assert b'"ana","Sample ana","ana@example.org","lecturer"' in staff.get(f"{PAGE}people/?csv").getvalue()
    assert all(staff.get(PAGE + step).status_code == 200 for step in ("", "projects/"))
    assert not cluster.logins.exists()

    version = staff.get(f"{PAGE}preview/").context["plan"].version
    assert "Not invited" in staff.post(f"{PAGE}preview/", {"version": version}, follow=True).text
    optics = Project.objects.get(name="Lasers")
    assert set(optics.coordinators.all()) == {person("ana"), people.other_coordinator}
    assert (person("ana").supervisor, person("cleo").name) == (people.other_professor, "Клео Пример")
    assert (members("optics"), cluster.drift.count()) == (["head"], 0)
    assert "applied or discarded" in staff.post(f"{PAGE}preview/", {"version": version}, follow=True).text
    assert "Unverified links" not in staff.get("/clusters/").text
    assert not plan(stored.cluster).has_work


def test_the_pages_lead_from_a_sync_problem_to_an_import_and_from_a_spent_draft_to_a_new_reading(
    cluster, people, as_user
):
    staff = as_user(people.admin)
    assert "Import them" not in staff.get("/clusters/").text
    cluster.drift.create(kind=Drift.Kind.EXTRA_ASSOCIATION, name="ana", place="astro")
    assert f'<a href="{PAGE}">Import them' in staff.get("/clusters/").text

    in_a_browser(cluster)
    draft(cluster)
    for step in ("", "preview/"):
        assert "nothing to import from what was read" in staff.get(PAGE + step).text
    staff.post(f"{PAGE}people/", {"step": "correct", "action": "supervisor", "value": "nobody", "login": "cleo"})
    assert "until 1 error is corrected" in staff.get(f"{PAGE}people/?q=ana").text


def test_a_second_import_takes_what_is_new_and_reverses_no_decision(cluster, people):
    in_a_browser(cluster)
    optics = Project.objects.get(slug="optics")
    memberships.revoke(optics.memberships.get(user__username="bea"), people.admin)
    optics.parent.coordinators.clear()
    read = survey(cluster, found("dan", 2004, "optics"))
    read.people[3].accounts.append("optics")
    second = in_a_browser(cluster, read, "login,e-mail,supervisor\ncleo,cleo@example.org,Sample head")
    assert (second.counts["new"], second.counts["updated"], second.counts["projects"]) == (1, 1, 0)
    assert members("optics") == ["ana", "cleo", "dan", "head"]
    assert (person("cleo").email, person("cleo").supervisor) == ("cleo@example.org", person("head"))
    assert not optics.parent.coordinators.exists()

    undoing.undo_import(cluster, people.admin, undoing.last_import(cluster).pk)
    assert (members("optics"), person("cleo").email, person("cleo").supervisor) == (["ana", "head"], "", None)


def test_a_supervisor_is_not_guessed_where_one_persons_login_is_anothers_username(cluster, people):
    read = survey(cluster, found("professor", 2004, "optics", comment_addresses=[]))
    assert "one person's login and another's" in plan(cluster, read, "login,supervisor\nana,professor").errors[0]
    namesake = plan(cluster, read).people[-1].username
    read.people[0].name = "Sample O'Head"
    table = f"login,supervisor\nana,{namesake}\nbea,{people.professor.email}\ncleo,Sample O\u2019Head"
    in_a_browser(cluster, read, table)
    assert person("ana").supervisor == cluster.logins.get(name="professor").user
    assert (person("bea").supervisor, person("cleo").supervisor) == (people.professor, person("head"))


def test_a_project_with_the_same_name_is_not_given_the_account(cluster, people):
    Project.objects.create(slug="optics", name="Other")
    Project.objects.get(slug="chem").former_slugs.create(slug="physics")
    in_a_browser(cluster)
    assert (members("optics"), members("optics-2")) == ([], ["ana", "bea", "head"])
    assert Project.objects.get(slug="optics-2").parent.slug == "physics-2"


def test_an_archived_project_stays_as_it_is(cluster, astro, people):
    archiving.archive(astro, people.admin, "Over")
    in_a_browser(cluster)
    astro.refresh_from_db()
    assert (astro.is_archived, astro.parent, members("astro")) == (True, None, [])


def test_a_partition_goes_only_to_projects_that_are_all_its_ways_in(cluster, people):
    restrictions = [
        Restriction(partition="below", accounts=["optics", "physics"]),
        Restriction(partition="open", accounts=["optics", "general"]),
        Restriction(partition="older", accounts=["optics", "astro"]),
        Restriction(partition="wet", groups=["wetlab"]),
    ]
    read = survey(cluster, found("dan", 2004, groups=["wetlab"]), restrictions=restrictions)
    in_a_browser(cluster, read)
    owners = cluster.project_partitions.exclude(name="astro").values_list("name", "project__slug", "group")
    assert (list(owners), members("wetlab")) == ([("below", "physics", ""), ("wet", "wetlab", "wetlab")], ["dan"])


def test_an_account_is_added_to_the_person_who_has_its_address(cluster, people):
    in_a_browser(cluster, survey(cluster, found("prof", 2004, "optics", comment_addresses=["professor@example.org"])))
    assert (people.professor.logins.get().name, people.professor.logins.vacant().exists()) == ("prof", False)
    assert not Grant.objects.exists()


def test_what_the_releases_import_did_not_take_stays_out_and_an_undo_leaves_the_rest_claimable(cluster, people):
    cluster.imported.create(name="ana", uid=2001, importer=people.admin)
    AuditEvent.objects.create(actor=people.admin, action="cluster.imported", subject="lab", detail="ana")
    in_a_browser(cluster)
    assert (plan(cluster).left_out, cluster.logins.get().name) == (["head", "bea", "cleo"], "ana")
    undoing.undo_import(cluster, people.admin, undoing.last_import(cluster).pk)
    assert list(cluster.imported.values_list("name", "login")) == [("ana", None)]


def test_an_undo_leaves_the_portal_as_it_was(cluster, astro, people, as_user):
    def everything():
        models = (User, Project, Membership, Project.coordinators.through)
        rows = [*(model.objects for model in models), cluster.logins, cluster.project_accounts, cluster.imported]
        return [list(some.order_by("pk").values()) for some in rows]

    staff, before = as_user(people.admin), everything()
    in_a_browser(cluster, table="login,supervisor\ncleo,chemist")
    pk = staff.get(f"{PAGE}undo/").context["undo"].applied.pk
    staff.post(f"{PAGE}undo/", {"import": pk})
    assert everything() == before
    assert "undone already" in staff.post(f"{PAGE}undo/", {"import": pk}, follow=True).text


def test_an_undo_gives_the_table_and_the_corrections_back_to_the_draft(cluster, people):
    draft(cluster, table="login,supervisor\ncleo,chemist\nana,head")
    with drafts.correcting(cluster, people.admin) as typed:
        typed.correct_people(["bea"], "name", "Sample Typed")
    applying.apply_draft(cluster, people.admin, drafts.plan_of(drafts.draft_of(cluster)).version)
    read = survey(cluster, found("dan", 2004, "optics"))
    in_a_browser(cluster, read, "login,supervisor\ndan,chemist\nana,professor")
    for _import in range(2):
        undoing.undo_import(cluster, people.admin, undoing.last_import(cluster).pk)
    assert drafts.draft_of(cluster).is_being_read
    cluster.imports.filter(state="draft").update(survey=read.model_dump(mode="json"))
    applying.apply_draft(cluster, people.admin, drafts.plan_of(drafts.draft_of(cluster)).version)
    supervisors = [person(login).supervisor.username for login in ("ana", "cleo", "dan")]
    assert (supervisors, person("bea").name) == (["professor", "chemist", "chemist"], "Sample Typed")


def test_an_undo_takes_back_the_usage_that_the_import_gave_to_people_and_supervisors(cluster, people):
    in_a_browser(cluster)
    read = survey(cluster, found("prof", 2004, "optics", comment_addresses=["professor@example.org"]))
    in_a_browser(cluster, read, "login,supervisor\ncleo,chemist")
    enter(cluster, record(owner="cleo"), record(owner="prof"))
    assert set(Consumer.objects.values_list("owner", "user", "supervisor")) == {
        ("cleo", person("cleo").pk, people.other_coordinator.pk),
        ("prof", people.professor.pk, None),
    }
    undoing.undo_import(cluster, people.admin, undoing.last_import(cluster).pk)
    assert not any(Consumer.objects.visible_to(one) for one in (people.professor, people.other_coordinator))


def test_an_undo_keeps_those_who_joined_or_were_dealt_with_and_what_they_need(cluster, people):
    in_a_browser(cluster)
    User.objects.filter(username="bea").update(last_login=timezone.now())
    lifecycle.suspend(person("cleo"), people.admin, "Left")
    undo = undoing.undo_import(cluster, people.admin, undoing.last_import(cluster).pk)
    assert sorted(login.name for login in undo.kept_logins) == ["bea", "cleo", "head"]
    assert (members("optics"), members("astro")) == (["bea", "head"], [])
    assert Project.objects.get(slug="optics").parent.coordinators.get() == person("bea").supervisor
    assert (User.objects.filter(username="ana").exists(), plan_grants(cluster)) == (False, [])
    assert [one.login for one in in_a_browser(cluster).arriving] == ["ana"]


def test_a_comment_that_names_someone_in_the_portal_gets_a_warning(cluster, people):
    others = found("eve", 5000, comment_addresses=[people.professor.email])
    same = found(people.student.username, 5001, comment_addresses=[people.student.email])
    warned = {one.login: one.warnings for one in plan(cluster, survey(cluster, others, same)).people if one.warnings}
    assert [(login, words[:30]) for login, [words] in warned.items()] == [("eve", "Its comment has the address of")]


def test_an_undo_keeps_a_login_whose_association_has_yet_to_be_given_back(cluster, people):
    in_a_browser(cluster, survey(cluster, found("own", 5000, comment_addresses=[people.professor.email])))
    cluster.logins.get(name="own").saved_associations.create(account="optics", rows={})
    undo = undoing.undo_import(cluster, None, undoing.last_import(cluster).pk)
    assert [login.name for login in undo.kept_logins] == ["own"]


def test_a_draft_that_another_operator_answered_is_refused(cluster):
    read = survey(cluster)
    cluster.operator = "other"
    cluster.save()
    with pytest.raises(ValidationError, match="connection has changed"):
        in_a_browser(cluster, read)
    assert not cluster.imported.exists()
