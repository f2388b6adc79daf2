import pytest
from django import forms

from accounts.forms.picker import PeopleField, PersonField, ProfessorField
from accounts.models import Membership, User


class Choices(forms.Form):
    one = PersonField(required=False)
    several = PeopleField(required=False)
    professor = ProfessorField(required=False)


def offered(client, **query):
    return {row["username"]: row["detail"] for row in client.get("/people/suggestions/", query).json()["people"]}


@pytest.mark.parametrize("text", ["иванова", "ANNA ива", "aiv", "a.i@UNI"])
def test_staff_find_anyone_by_name_username_or_address(as_user, people, text):
    User.objects.create_user("aiv", "a.i@uni.example", name="Anna Иванова")
    assert offered(as_user(people.admin), q=text) == {"aiv": "a.i@uni.example"}


def test_a_coordinator_reads_only_their_members_addresses(as_user, people, astro):
    Membership.objects.create(project=astro, user=people.student, state="active")
    client = as_user(people.coordinator)
    own = {"coordinator": "coordinator@example.org", "student": "student@example.org"}
    assert offered(client, among="anyone") == own | {"professor": "", "lecturer": "", "chemist": ""}
    assert offered(client, q="@example") == own
    assert offered(client, q="teammate") == offered(client, chosen="teammate admin") == {}


def test_only_valid_choices_are_offered(as_user, people):
    User.objects.filter(username="lecturer").update(is_active=False)
    client = as_user(people.admin)
    assert list(offered(client, among="professors")) == ["professor"]
    assert (offered(client, q="lect"), list(offered(client, q="lect", among="anyone"))) == ({}, ["lecturer"])


def test_among_thousands_a_few_are_offered_and_an_exact_username_comes_first(as_user, people):
    User.objects.bulk_create(User(username=f"li{n}", email=f"li{n}@example.org", name="A Li") for n in range(5000))
    User.objects.create_user("li", "z@example.org", name="Z Li")
    answer = as_user(people.admin).get("/people/suggestions/?q=li").json()
    assert (len(answer["people"]), answer["people"][0]["username"]) == (8, "li")
    assert answer["note"] == "More people match. Keep typing."


def test_the_fields_take_usernames_and_addresses(people):
    form = Choices({"one": "STUDENT", "several": "teammate; Student@example.org,teammate", "professor": "lecturer"})
    assert form.is_valid()
    assert list(form.cleaned_data.values()) == [
        people.student,
        [people.teammate, people.student],
        people.other_professor,
    ]


def test_a_refusal_names_what_is_wrong_and_keeps_the_text(people):
    form = Choices({"one": "student teammate", "several": "student nobody", "professor": "student"})
    assert form.errors == {
        "one": ["Name one person."],
        "several": ["Nobody here with an active account has this e-mail address or username: nobody"],
        "professor": ["No listed professor has this e-mail address or username: student"],
    }
    assert 'value="student nobody"' in str(form)


def test_someone_suspended_may_stay_chosen_but_is_not_chosen_anew(people):
    User.objects.filter(username="student").update(is_active=False)
    kept = Choices({"several": "student"}, initial={"several": [people.student]})
    assert (kept.is_valid(), kept.has_changed()) == (True, False)
    assert not Choices({"several": "student"}).is_valid()


def test_the_audit_log_is_filtered_by_the_person_picked(as_user, people):
    client = as_user(people.admin)
    for person in (people.student, people.teammate):
        client.post(person.get_absolute_url(), {"step": "suspend", "reason": f"Reason of {person.username}"})
    for query in ("who=student", f"person={people.student.pk}"):
        assert [event.detail for event in client.get(f"/audit/?{query}").context["page"]] == ["Reason of student"]
