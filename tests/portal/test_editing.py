"""Two people who edit one thing, a form that is sent twice, and one that is sent after the sign-in expired."""

import pytest
from django import forms
from django.contrib.messages import get_messages
from django.contrib.messages.storage.session import SessionStorage
from django.http import HttpResponse, HttpResponseRedirect, QueryDict
from django.test import Client
from django.utils.http import urlencode

from core.editing import EditedAlone, sent_once

BEFORE = {"name": "Optics", "text": "One\nTwo", "is_open": True}
AS_DRAWN = {"name": "Optics", "text": "One\r\nTwo", "is_open": "on"}


class SampleForm(EditedAlone, forms.Form):
    name = forms.CharField(label="Name")
    text = forms.CharField(label="Text", widget=forms.Textarea)
    is_open = forms.BooleanField(label="Open", required=False)


def sent(typed, stored):
    began_with = SampleForm(initial=BEFORE)["began_with"].value()
    return SampleForm(QueryDict(urlencode(AS_DRAWN | typed | {"began_with": began_with})), initial=BEFORE | stored)


@pytest.mark.parametrize("stored", [{}, {"name": "Lasers"}])
def test_a_change_is_taken_if_nobody_saved_a_different_one(stored):
    form = sent({"name": "Lasers"}, stored)
    assert form.is_valid()
    assert set(form.cleaned_data) == set(BEFORE)


def test_the_second_to_save_is_told_once_and_neither_change_is_lost():
    stored = {"name": "Theirs", "text": "Three", "is_open": False}
    form = sent({"name": "Mine"}, stored)
    assert "Name, Text, Open" in form.non_field_errors()[0]
    assert form.errors["name"] == ["The other person saved: Theirs"]
    assert 'value="Mine"' in str(form)

    again = SampleForm(form.data, initial=stored)
    assert again.is_valid()
    assert again.cleaned_data == stored | {"name": "Mine"}


def test_a_form_is_taken_once_for_each_drawing_and_content(rf):
    session, taken = {}, []

    @sent_once
    def view(request):
        if not request.POST["name"]:
            return HttpResponse("Refused")
        taken.append(request.POST["name"])
        return HttpResponseRedirect("/done/")

    def send(token, name):
        request = rf.post("/", {"csrfmiddlewaretoken": token, "name": name})
        request.session = session
        request._messages = SessionStorage(request)
        return view(request).get("Location"), len(get_messages(request))

    assert [send("a", ""), send("a", "")] == [(None, 0)] * 2
    assert [send("a", "one"), send("a", "one")] == [("/done/", 0), ("/done/", 1)]
    send("a", "two")
    send("b", "one")
    assert taken == ["one", "two", "one"]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("page", "back"), [("http://testserver/jobs/", "/jobs/"), ("http://example.org/", "/jobs/cancel/")]
)
def test_after_an_expired_sign_in_the_way_back_is_to_the_forms_page_on_this_site(client, page, back):
    answer = client.post("/jobs/cancel/", headers={"Referer": page}, follow=True)
    assert answer.context["next"].removeprefix("http://testserver") == back
    assert ("Your sign-in has expired" in answer.text) == (back == "/jobs/")


def test_a_form_from_before_another_sign_in_leads_back_to_its_page(people):
    client = Client(enforce_csrf_checks=True)
    client.force_login(people.student)
    answer = client.post("/profile/keys/", headers={"Referer": "http://testserver/profile/keys/"})
    assert answer.status_code == 403
    assert 'href="http://testserver/profile/keys/">Return to the form' in answer.text
