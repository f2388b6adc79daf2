"""Who gets into an imported person's account, and what then counts as proof of the login."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from accounts.auth import addresses, passwords
from accounts.models import Mail, Project, User
from accounts.models.renewal import renewal_path
from adoption.importing import undoing
from adoption.invitations import links
from clusters.access import claims, joining, name_service, ownership, unix_accounts
from clusters.access.name_service import UnixUser
from clusters.models import Cluster, Login
from core.errors import Conflict
from tests.adoption.importing.sample import (
    NEW_PASSWORD,
    found,
    in_a_browser,
    in_a_shell,
    invitation,
    is_signed_in,
    person,
    plan,
    reset_password,
    survey,
)
from tests.ledger import HOUR, enter, record, total
from tests.support import link_in, mail_to

TYPED = "login,email\ncleo,typed@example.org"
INVITATIONS = "/clusters/lab/invitations/"


def proof_of(name):
    return Login.objects.get(name=name).proof


def accept(link):
    visitor = Client()
    visitor.post(link, NEW_PASSWORD)
    return visitor


@pytest.fixture
def owner_adds_the_key(monkeypatch):
    monkeypatch.setattr(ownership, "uid_opened_by", lambda claim: Login.objects.get(name=claim.name).uid)


def claim_as_newcomer(cluster, name, address):
    claims.start(cluster, name, None, "Own Name", address)
    return accept(link_in(mail_to(address)[-1]))


def test_one_link_to_the_clusters_address_signs_in_and_proves_once(cluster, people):
    in_a_browser(cluster)
    link = invitation(cluster, "ana")
    assert (Client().get(link).status_code, proof_of("ana")) == (200, "")
    assert (is_signed_in(accept(link)), proof_of("ana")) == (True, "address")
    assert Client().post(link, NEW_PASSWORD).status_code == 404


def test_the_commands_table_is_proof_and_a_browsers_is_not(cluster, people):
    in_a_browser(cluster, table=f"{TYPED}\nbea,other@example.org\nana,ANA@example.org")
    for name in ("cleo", "ana"):
        assert is_signed_in(accept(invitation(cluster, name)))
    assert (proof_of("cleo"), proof_of("ana")) == ("", "address")
    in_a_shell(cluster, "login,email\nbea,other@example.org")
    accept(invitation(cluster, "bea"))
    assert proof_of("bea") == "address"


def test_where_the_portal_logs_in_by_key_the_key_is_the_proof(cluster, people):
    Cluster.objects.update(identity="key")
    in_a_browser(cluster)
    page = Client().post(invitation(cluster, "ana"), NEW_PASSWORD, follow=True)
    assert (proof_of("ana"), "I have added it" in page.text) == ("", True)


def test_a_link_ends_with_time_with_the_address_with_a_suspension_and_with_an_undo(cluster, people, monkeypatch):
    in_a_browser(cluster)
    sent = {name: invitation(cluster, name) for name in ("ana", "bea", "head")}
    with monkeypatch.context() as patch:
        patch.setattr(links, "ACCEPT_WITHIN", timedelta(seconds=-1))
        assert Client().get(sent["ana"]).status_code == 404
    in_a_browser(cluster, table="login,email\nana,typed@example.org")
    User.objects.filter(username="bea").update(is_active=False)
    assert [Client().get(link).status_code for link in sent.values()] == [404, 404, 200]
    link = invitation(cluster, "ana")
    for _import in range(2):
        undoing.undo_import(cluster, None, undoing.last_import(cluster).pk)
    assert Client().get(link).status_code == 404


def test_joining_on_one_cluster_leaves_the_invitation_to_another_for_that_person(cluster, people):
    other = Cluster.objects.create(slug="other", name="Other", host="127.0.0.1", operator="portal")
    in_a_browser(cluster)
    in_a_browser(other, survey(other, people=[found("ana", 2001)]))
    first, second = invitation(cluster, "ana"), invitation(other, "ana")
    password_link, owner = passwords.password_path(person("ana")), accept(first)
    assert (Client().get(password_link).status_code, is_signed_in(accept(second))) == (404, False)
    owner.post(second)
    assert [login.proof for login in person("ana").logins.all()] == ["address", "address"]


def test_an_address_that_an_import_or_its_undo_replaces_keeps_no_link(cluster, people):
    in_a_browser(cluster)
    to_own = renewal_path(person("ana"))
    in_a_browser(cluster, table="login,email\nana,typed@example.org")
    to_typed = renewal_path(person("ana"))
    assert Client().get(to_own).status_code == 404
    assert Client().get(to_typed).status_code == 200
    undoing.undo_import(cluster, None, undoing.last_import(cluster).pk)
    assert Client().get(to_typed).status_code == 404


def test_an_address_that_the_cluster_no_longer_holds_is_no_proof_after_the_next_import(cluster, people):
    in_a_browser(cluster)
    links = [invitation(cluster, name) for name in ("ana", "bea", "head")]
    sponsor, read = reset_password("head@example.org"), survey(cluster)
    read.people[0].comment_addresses, read.people[2].comment_addresses = ["own@example.org"], []
    read.people[1].comment_addresses = ["corrected@example.org"]
    assert in_a_browser(cluster, read).counts["updated"] == 3
    assert [person(name).email for name in ("ana", "bea", "head")] == ["corrected@example.org", "", "head@example.org"]
    for link in links:
        sponsor.post(link, NEW_PASSWORD)
    assert not cluster.logins.exclude(proof="").exists()
    accept(invitation(cluster, "ana"))
    assert (proof_of("ana"), plan(cluster, read).has_work) == ("address", False)


def test_a_password_reset_proves_nothing_and_the_link_then_needs_that_sign_in(cluster, people):
    in_a_browser(cluster)
    link, owner = invitation(cluster, "ana"), reset_password("ana@example.org")
    assert (is_signed_in(owner), is_signed_in(accept(link)), proof_of("ana")) == (True, False, "")
    owner.post(link)
    assert proof_of("ana") == "address"


def test_an_address_that_staff_give_later_is_no_proof(cluster, people):
    in_a_browser(cluster)
    change = addresses.propose(person("ana"), people.admin, "typed@example.org")
    Client().post(change.confirmation_path)
    assert person("ana").email == "typed@example.org"
    assert (is_signed_in(accept(invitation(cluster, "ana"))), proof_of("ana")) == (True, "")
    change = addresses.propose(person("ana"), people.admin, "again@example.org")
    Client().post(change.confirmation_path)
    assert person("ana").email == "typed@example.org"


def test_the_owners_proof_never_opens_the_account_for_whoever_signed_in_first(cluster, people, owner_adds_the_key):
    in_a_browser(cluster, table="login,email\nana,typed@example.org")
    reset_password("typed@example.org")
    assert not is_signed_in(claim_as_newcomer(cluster, "ana", "own@example.org"))
    assert joining.enter_by_directory(["ana"], ["ana@example.org"]) is None
    in_a_shell(cluster, "login,email\nana,ana@example.org")
    assert (person("ana").email, proof_of("ana")) == ("typed@example.org", "")


@pytest.mark.parametrize("address", ["own@example.org", "typed@example.org"])
def test_a_claimant_becomes_the_imported_person_and_earlier_links_end(cluster, people, owner_adds_the_key, address):
    in_a_browser(cluster, table=TYPED)
    earlier = [invitation(cluster, "cleo"), passwords.password_path(person("cleo"))]
    earlier.append(addresses.propose(person("cleo"), people.admin, "third@example.org").confirmation_path)
    count = User.objects.count()
    assert is_signed_in(claim_as_newcomer(cluster, "cleo", address))
    assert (person("cleo").email, person("cleo").name, proof_of("cleo")) == (address, "Own Name", "key")
    assert ([Client().get(link).status_code for link in earlier], User.objects.count()) == ([404] * 3, count)


def test_a_second_login_is_no_way_into_the_person_it_was_added_to(cluster, people, owner_adds_the_key):
    in_a_browser(cluster)
    other = Cluster.objects.create(slug="other", name="Other", host="127.0.0.1", operator="portal")
    in_a_browser(other, survey(other, people=[found("eve", 5000, comment_addresses=["head@example.org"])]))
    assert not is_signed_in(claim_as_newcomer(other, "eve", "eve@example.org"))
    assert joining.enter_by_directory(["eve"], []) is None
    assert (person("head").email, proof_of("eve")) == ("head@example.org", "")


def test_a_colleagues_address_in_a_comment_brings_a_claimant_nothing_of_theirs(cluster, people, owner_adds_the_key):
    other = Cluster.objects.create(slug="other", name="Other", host="127.0.0.1", operator="portal")
    in_a_browser(other, survey(other, people=[found("eve", 5000, comment_addresses=["head@example.org"])]))
    in_a_browser(cluster)
    assert not is_signed_in(claim_as_newcomer(other, "eve", "eve@example.org"))
    with pytest.raises(Conflict, match="linked to someone"):
        claims.prove(claims.start(other, "eve", people.student))
    assert is_signed_in(claim_as_newcomer(other, "eve", "head@example.org"))


def test_a_login_is_no_way_into_an_imported_person_who_was_made_an_administrator(cluster, people, owner_adds_the_key):
    in_a_browser(cluster)
    User.objects.filter(email="ana@example.org").update(is_staff=True)
    assert not is_signed_in(claim_as_newcomer(cluster, "ana", "own@example.org"))
    assert joining.enter_by_directory(["ana"], []) is None
    reset_password("ana@example.org").post(invitation(cluster, "ana"))
    assert proof_of("ana") == "address"


@pytest.mark.parametrize("is_in_the_log", [False, True])
def test_a_claimant_who_has_a_sign_in_takes_over_all_that_came_with_it(
    cluster, people, owner_adds_the_key, is_in_the_log
):
    in_a_browser(cluster)
    if is_in_the_log:
        addresses.propose(person("head"), people.admin, "new@example.org")
    enter(cluster, record(owner="ana"))
    claimant = claims.prove(claims.start(cluster, "head", people.other_coordinator)).user
    enter(cluster)
    assert total(consumer__supervisor=claimant) == 4 * HOUR
    assert (claimant.username, claimant.is_supervisor, person("ana").supervisor) == ("chemist", True, claimant)
    assert claimant.memberships.get().project.parent.coordinators.get() == claimant
    left = User.objects.filter(username="head").values_list("is_active", "email")
    assert list(left) == [(False, "")] * is_in_the_log


def test_a_closed_account_cannot_be_claimed(cluster, people, owner_adds_the_key):
    in_a_browser(cluster)
    User.objects.filter(username="ana").update(is_active=False)
    with pytest.raises(Conflict, match="closed"):
        claims.prove(claims.start(cluster, "ana", people.professor))


def test_an_address_from_another_operator_is_read_again_before_the_ca_is_let_in(cluster, people, monkeypatch):
    in_a_browser(cluster)
    for name in ("ana", "bea"):
        accept(invitation(cluster, name))
    Cluster.objects.update(operator="other")
    cluster.refresh_from_db()
    comments = {"ana": "Ana,,,,ana@example.org", "bea": "Bea,,,,own@example.org"}
    users = {name: UnixUser(name, 1, "", "", comment) for name, comment in comments.items()}
    monkeypatch.setattr(name_service, "users", lambda shell, names: users)
    specs = {login: {"join": True, "locked": False} for login in cluster.logins.filter(proof="address")}
    answers = unix_accounts._ask(cluster, specs)
    assert {login.name: answer.status for login, answer in answers.items()} == {"ana": "ok", "bea": "refused"}


def test_invitations_go_in_batches_and_the_page_counts_who_has_joined(cluster, people, as_user):
    def standings():
        return dict(staff.get(INVITATIONS).context["counts"])

    in_a_browser(cluster)
    staff = as_user(people.admin)
    staff.post(INVITATIONS, {"step": "invite", "size": 1})
    assert [mail.recipient for mail in Mail.objects.all()] == ["ana@example.org"]
    accept(link_in(Mail.objects.get()))
    assert standings() == {"joined": 1, "not_invited": 2, "no_address": 1}
    for step in ("invite", "invite", "remind"):
        staff.post(INVITATIONS, {"step": step, "size": 200})
    assert (Mail.objects.count(), standings()["invited"]) == (3, 2)
    cluster.imported.exclude(invited_at=None).update(invited_at=timezone.now() - timedelta(days=8))
    staff.post(f"{INVITATIONS}?q=bea", {"step": "remind", "size": 200})
    staff.post(INVITATIONS, {"step": "selected", "login": ["ana", "cleo", "head"]})
    assert [len(mail_to(f"{name}@example.org")) for name in ("ana", "bea", "head")] == [1, 2, 2]


def test_the_portal_copes_with_a_supervisor_and_a_student_who_have_no_address(cluster, people, as_user, api):
    read = survey(cluster)
    read.people[0].comment_addresses = []
    in_a_browser(cluster, read)
    head, cleo, staff = person("head"), person("cleo"), as_user(people.admin)
    assert User.objects.to_ask_for(head) == [people.admin]
    assert "cannot notify" in staff.get(cleo.get_absolute_url()).text
    for step in ({"step": "supervisor", "supervisor": "head"}, {"step": "suspend", "reason": "Left"}):
        assert staff.post(cleo.get_absolute_url(), step).status_code == 302
    assert api(people.admin).patch("/api/v1/people/cleo/", {"name": "Cleo"}).json()["email"] == ""
    assert "needs an e-mail address" in api(people.admin).patch("/api/v1/people/head/", {"is_staff": True}).text
    assert 'email = ""' not in staff.get("/console/site-file/export/").text
    pages = ("/", "/profile/", "/people/", "/requests/", Project.objects.get(slug="optics").get_absolute_url())
    assert {as_user(head).get(page).status_code for page in pages} == {200}
    assert not Mail.objects.exists()
