"""The sample people. They apply and are approved as anyone would be."""

import json
import secrets
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.db import transaction

from accounts.approvals import admission, memberships
from accounts.auth import tokens
from accounts.forms.profile import STAFF_SCOPES
from accounts.models import AccountRequest, ApiToken, Membership, Project, User
from clusters.models import Cluster, Login
from portal.data_dir import write_private
from portal.demo.site import SLUG, describe_site, sample_identity

THINGS_TO_TRY = {
    "student": "run a first job, and ask to join the astro project",
    "researcher": "follow jobs that are running, waiting and finished",
    "professor": "decide a request for an account",
    "coordinator": "decide who may use the astro partition",
    "admin": "read the audit log, and manage people and logins",
}
PURPOSES = {
    "student": "Monte Carlo runs for my master's thesis.",
    "researcher": "N-body simulations of dwarf galaxies.",
    "postdoc": "Training a classifier for survey images.",
    "applicant": "Molecular dynamics of lipid membranes for my doctorate: about 200 core-hours a week.",
}


def require_demo_data() -> None:
    is_real = Cluster.objects.connected().exclude(slug=SLUG).exists() or User.objects.exists()
    if is_real and not _credentials_file().exists():
        raise CommandError(
            f"{settings.PORTAL_DATA_DIR} holds a real portal's data, and the demo would add sample people to it. "
            "Set PORTAL_DATA_DIR to another folder."
        )


def populate() -> dict[str, dict[str, str]]:
    """Returns each sample person's credentials. They are made once, and random for each installation."""
    if not User.objects.exists():
        with transaction.atomic():
            describe_site()
            _admit_people()
            write_private(_credentials_file(), json.dumps({name: _credentials(name) for name in THINGS_TO_TRY}))
    people: dict[str, dict[str, str]] = json.loads(_credentials_file().read_text())
    return people


def is_ready() -> bool:
    waiting_logins = Login.objects.filter(user__username__in=PURPOSES).exclude(state=Login.State.READY)
    waiting_access = Membership.objects.filter(user__username="researcher", state=Membership.State.APPROVED)
    return not (waiting_logins.exists() or waiting_access.exists())


def _admit_people() -> None:
    professor, coordinator = User.objects.get(username="professor"), User.objects.get(username="coordinator")
    for login, purpose in PURPOSES.items():
        request = AccountRequest(
            login=login,
            purpose=purpose,
            supervisor=professor,
            affiliation=professor.affiliation,
            **sample_identity(login),
        )
        admission.apply(request)
        admission.confirm(request)
        if login != "applicant":
            admission.approve(request, professor)
    people = User.objects.in_bulk(PURPOSES, field_name="username")
    astro = Project.objects.get(slug="astro")
    memberships.approve(memberships.request_access(astro, people["researcher"], PURPOSES["researcher"]), coordinator)
    memberships.request_access(
        astro, people["postdoc"], "I need a week of uninterrupted time for the survey's mock catalogue."
    )


def _credentials(username: str) -> dict[str, str]:
    user = User.objects.get(username=username)
    password = "-".join(secrets.token_hex(2) for _ in range(3))
    user.set_password(password)
    user.save()
    scopes = [scope for scope in ApiToken.Scope.values if user.is_staff or scope not in STAFF_SCOPES]
    token = tokens.create_token(user, "demo", scopes)
    return {"username": username, "email": user.email, "password": password, "token": token}


def _credentials_file() -> Path:
    return Path(settings.PORTAL_DATA_DIR, "demo-people.json")
