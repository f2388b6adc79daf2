"""A lost mailbox and a lost laptop, on a real cluster."""

import html
import re

import pytest
from django.test import Client

from accounts.auth import addresses, credentials, own_keys
from accounts.models import User
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.conftest import PASSWORD
from tests.support import link_in, mail_to

pytestmark = pytest.mark.several_users
NEW = "o'new@example.org"


def command_on(page):
    return html.unescape(re.search(r'id="address-command">(.*?)</pre>', page.text)[1])


def test_only_the_unix_account_itself_vouches_for_a_new_address(lab, member, people, as_user):
    person, other, visitor = member.user, lab.admit(), Client()
    browser = as_user(person)
    earlier = command_on(visitor.get(addresses.propose(person, people.admin, NEW).confirmation_path))
    link = addresses.propose(person, people.admin, NEW).confirmation_path
    command = command_on(visitor.get(link))

    lab.sh(other.name, command)
    lab.sh(member.name, earlier)
    assert "not there yet" in visitor.post(link).text
    lab.sh(member.name, command)
    lab.as_admin(f"chown {other.name} ~{member.name}/.cluster-portal/new-address")
    assert "not there yet" in visitor.post(link).text
    assert User.objects.get(pk=person.pk).email == person.email

    lab.as_admin(f"chown {member.name} ~{member.name}/.cluster-portal/new-address")
    assert visitor.post(link).url == "/sign-in/"
    assert browser.get("/profile/").status_code == 302
    form = visitor.get(link_in(mail_to(NEW)[-1])).url
    visitor.post(form, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert visitor.get("/profile/").wsgi_request.user == person
    assert NEW in mail_to(person.email)[-1].body


def test_a_key_that_staff_revoke_leaves_the_cluster(lab, member, people):
    key = own_keys.add_key(member.user, public_key_of(generate_private_key())).key

    def is_written():
        lab.run("access")
        return key in lab.as_admin(f"cat ~{member.name}/.ssh/authorized_keys")

    assert is_written()
    credentials.revoke(member.user, people.admin)
    assert not is_written()
    assert lab.until(member, "ready", "access").user.is_active
