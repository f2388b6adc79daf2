"""A small cluster in use, as the survey would find it."""

from datetime import date

from django.test import Client
from django.utils import timezone

from accounts.models import User
from adoption.importing import applying, drafts
from adoption.importing.corrections import Corrections
from adoption.importing.plan import last_corrections
from adoption.importing.survey import Found, Restriction, Survey
from adoption.importing.table import read_table
from adoption.invitations import sending
from clusters.schedulers.associations import AccountProfile
from tests.support import link_in, mail_to

PAGE = "/clusters/lab/import/"
NEW_PASSWORD = dict.fromkeys(["new_password1", "new_password2"], "a long password") | {"accept_policy": "on"}


def found(login, uid, *accounts, **fields):
    fields = {"name": f"Sample {login}", "comment_addresses": [f"{login}@example.org"]} | fields
    return Found(login=login, uid=uid, accounts=list(accounts), **fields)


def survey(cluster, *others, **fields):
    """`head` coordinates physics, which holds optics and astro. The cluster has no address for `cleo`."""
    people = [
        found("head", 2000, "optics"),
        found("ana", 2001, "optics", "astro", last_active_on=date(2025, 3, 4)),
        found("bea", 2002, "optics"),
        found("cleo", 2003, "general", comment_addresses=[]),
        *others,
    ]
    accounts = [
        AccountProfile("general", "", [], {}),
        AccountProfile("physics", "", ["head"], {"MaxWall": "1-00:00:00"}),
        AccountProfile("astro", "physics", [], {}),
        AccountProfile("optics", "physics", [], {}),
    ]
    restrictions = [Restriction(partition="laser", accounts=["optics"])]
    usual = {"people": people, "accounts": accounts, "restrictions": restrictions, "way_in": cluster.way_in}
    return Survey(**usual | {"read_at": timezone.now()} | fields)


def draft(cluster, read=None, table=""):
    """As the routine leaves it."""
    corrections = last_corrections(cluster).model_copy(update={"table": read_table(table.encode()) if table else []})
    cluster.imports.filter(state="draft").delete()
    read = (read or survey(cluster)).model_dump(mode="json")
    return cluster.imports.create(survey=read, corrections=corrections.model_dump(mode="json"))


def plan(cluster, read=None, table=""):
    return drafts.plan_of(draft(cluster, read, table))


def in_a_browser(cluster, read=None, table=""):
    return applying.apply_draft(cluster, person("admin"), plan(cluster, read, table).version)


def in_a_shell(cluster, table):
    return applying.apply_from_shell(cluster, survey(cluster), Corrections(table=read_table(table.encode())))


def person(username):
    return User.objects.get(username=username)


def invitation(cluster, login):
    assert sending.invite(cluster, person("admin"), cluster.imported.filter(name=login)) == 1
    return link_in(mail_to(cluster.logins.get(name=login).user.email)[-1])


def reset_password(address):
    """As whoever reads that mailbox. Gives their browser."""
    visitor = Client()
    visitor.post("/password/", {"email": address})
    visitor.post(visitor.get(link_in(mail_to(address)[-1])).url, NEW_PASSWORD)
    return visitor


def is_signed_in(visitor):
    return visitor.get("/profile/").status_code == 200
