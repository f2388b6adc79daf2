"""Who may use each route. A route that is missing here fails the test."""

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from accounts import enrolment, memberships, renewals, tokens
from accounts.models import ApiToken
from accounts.models.renewal import renewal_path
from accounts.roster import Person
from clusters.access import claims
from jobs.submission import submit_job
from tests.support import in_days

SIGNED_IN = {"student", "teammate", "professor", "other_professor", "coordinator", "other_coordinator", "admin"}
ANYONE = SIGNED_IN | {"anonymous"}
WITH_LOGIN = {"student", "teammate"}
OWNER = {"student"}
DECIDERS = {"coordinator", "admin"}
THEIR_SUPERVISOR = {"professor", "admin"}
SUPERVISORS = THEIR_SUPERVISOR | {"other_professor"}

ROUTES = {
    "home": {"get": ANYONE},
    "sign-in": {"get": ANYONE, "post": ANYONE},
    "sign-out": {"post": SIGNED_IN},
    "password-forgot": {"get": ANYONE, "post": ANYONE},
    "password-set": {"get": ANYONE, "post": ANYONE},
    "password-change": {"get": SIGNED_IN, "post": SIGNED_IN},
    "apply": {"get": ANYONE, "post": ANYONE},
    "applied": {"get": ANYONE},
    "application": {"get": ANYONE, "post": ANYONE},
    "apply-professor": {"get": ANYONE, "post": ANYONE},
    "claim": {"get": ANYONE, "post": ANYONE},
    "claim-status": {"get": {"professor"}, "post": {"professor"}},
    "oidc": {},
    "oidc-return": {},
    "renew-by-link": {"get": ANYONE, "post": ANYONE},
    **{
        name: {"get": SIGNED_IN, "post": SIGNED_IN}
        for name in ("inbox", "renew", "keys", "second-factor", "sign-in-code")
    },
    "key-remove": {"post": OWNER},
    "inbox-preferences": {"get": SIGNED_IN - WITH_LOGIN, "post": SIGNED_IN - WITH_LOGIN},
    "account-request-professor": {"post": {"admin"}},
    **{name: {"get": THEIR_SUPERVISOR, "post": THEIR_SUPERVISOR} for name in ("renewal", "person")},
    **{name: {"get": SUPERVISORS, "post": SUPERVISORS} for name in ("people", "class-new")},
    "class": {"get": THEIR_SUPERVISOR},
    "invitation-withdraw": {"post": THEIR_SUPERVISOR},
    **{
        name: {"get": {"admin"}, "post": {"admin"}}
        for name in ("project-new", "project-edit", "upkeep", "cluster-import")
    },
    "account-request": {"get": {"professor", "admin"}, "post": {"professor", "admin"}},
    "access-request": {"get": OWNER | DECIDERS, "post": DECIDERS},
    "projects": {"get": SIGNED_IN},
    "project": {"get": SIGNED_IN, "post": SIGNED_IN},
    "profile": {"get": SIGNED_IN, "post": SIGNED_IN},
    "token-revoke": {"post": OWNER},
    "logins-check": {"post": SIGNED_IN},
    "audit": {"get": {"admin"}},
    "queue": {"get": SIGNED_IN},
    "nodes": {"get": SIGNED_IN},
    "partitions": {"get": SIGNED_IN},
    "jobs": {"get": SIGNED_IN},
    "compose": {"get": SIGNED_IN, "post": SIGNED_IN},
    "compose-edit": {"post": WITH_LOGIN},
    "compose-download": {"post": WITH_LOGIN},
    "compose-sizes": {"get": WITH_LOGIN},
    "compose-save-template": {"post": SIGNED_IN},
    "templates": {"get": SIGNED_IN},
    "template-delete": {"post": OWNER},
    "compose-folders": {"get": WITH_LOGIN},
    "job": {"get": OWNER},
    "job-output": {"get": OWNER},
    **{f"files{name}": {"get": WITH_LOGIN} for name in ("", "-download")},
    **{f"files-{name}": {"post": WITH_LOGIN} for name in ("create", "run", "save", "upload")},
    **{f"files-{name}": {"get": WITH_LOGIN, "post": WITH_LOGIN} for name in ("rename", "delete")},
    "run-now": {"get": SIGNED_IN},
    "node": {"get": SIGNED_IN, "post": {"admin"}},
    "queued-job": {"get": {"admin"}, "post": {"admin"}},
    **{f"job-{name}": {"get": OWNER} for name in ("new-output", "charts", "way-in")},
    "job-requeue": {"post": OWNER},
    "api:job-requeue": {"post": OWNER},
    "cancel-several": {"post": SIGNED_IN},
    "interactive": {"get": WITH_LOGIN, "post": WITH_LOGIN},
    "notices": {"get": SIGNED_IN, "post": SIGNED_IN},
    "usage": {"get": SIGNED_IN},
    "job-cancel": {"post": OWNER},
    "job-hold": {"post": OWNER},
    "job-release": {"post": OWNER},
    **{name: {} for name in ("demo-mail", "metrics", "logo")},
    **{name: {"get": ANYONE} for name in ("api-docs", "api-schema", "health-live", "health-ready")},
    "language": {"post": ANYONE},
    "locale": {"get": SIGNED_IN, "post": SIGNED_IN},
    **{f"cluster-{name}": {"get": {"admin"}, "post": {"admin"}} for name in ("new", "edit", "connection")},
    "cluster-helper": {"get": {"admin"}},
    "api:job-check": {"post": WITH_LOGIN},
    "api:job-wait": {"get": OWNER},
    "api:file-entries": {"get": WITH_LOGIN},
    "api:file-content": {"get": WITH_LOGIN, "put": WITH_LOGIN, "delete": WITH_LOGIN},
    **{f"api:file-{name}": {"post": WITH_LOGIN} for name in ("folder", "rename", "run")},
    **{f"api:{name}-list": {"get": SIGNED_IN} for name in ("cluster", "announcement", "usage", "account-request")},
    "api:opening-list": {"get": WITH_LOGIN},
    "api:intervention-list": {"get": {"admin"}, "post": {"admin"}},
    "api:intervention-detail": {"get": {"admin"}},
    "api:project-list": {"get": SIGNED_IN, "post": {"admin"}},
    "api:project-detail": {"get": SIGNED_IN, "put": {"admin"}},
    "api:project-members": {"post": DECIDERS},
    "api:account-request-detail": {"get": THEIR_SUPERVISOR},
    **{f"api:account-request-{name}": {"post": THEIR_SUPERVISOR} for name in ("approve", "decline", "remark")},
    "api:account-request-professor": {"post": {"admin"}},
    "api:renewal-list": {"get": SIGNED_IN, "post": SIGNED_IN},
    "api:renewal-detail": {"get": OWNER | THEIR_SUPERVISOR},
    **{f"api:renewal-{name}": {"post": THEIR_SUPERVISOR} for name in ("approve", "decline")},
    "api:renewal-remark": {"post": OWNER | THEIR_SUPERVISOR},
    "api:access-request-remark": {"post": OWNER | DECIDERS},
    "api:access-request-end": {"post": DECIDERS},
    "api:job-list": {"get": SIGNED_IN, "post": WITH_LOGIN},
    "api:job-detail": {"get": OWNER},
    "api:job-output": {"get": OWNER},
    "api:job-cancel": {"post": OWNER},
    "api:job-hold": {"post": OWNER},
    "api:job-release": {"post": OWNER},
    "api:queue-list": {"get": SIGNED_IN},
    "api:node-list": {"get": SIGNED_IN},
    "api:partition-list": {"get": SIGNED_IN},
    "api:access-request-list": {"get": SIGNED_IN, "post": SIGNED_IN},
    "api:access-request-detail": {"get": OWNER | DECIDERS},
    "api:access-request-approve": {"post": DECIDERS},
    "api:access-request-decline": {"post": DECIDERS},
    "api:access-request-revoke": {"post": DECIDERS},
    "api:access-request-withdraw": {"post": OWNER},
}
BODY = {"decision": "approve", "cluster": "lab", "script": "#!/bin/sh\n", "ends_on": "", "text": "?"}
BODY |= {"path": "a", "to": "b", "command": "true"}
QUERY = "?cluster=lab&path=a"


def route_names(patterns, prefix=""):
    for pattern in patterns:
        if not isinstance(pattern, URLResolver):
            yield f"{prefix}{pattern.name or pattern.pattern}"
        elif pattern.namespace != "admin":
            yield from route_names(pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else prefix)


def test_every_route_is_listed():
    assert set(route_names(get_resolver().url_patterns)) == {*ROUTES, "admin/login/"}


@pytest.fixture
def url_of(login, application, astro):
    job = submit_job(login.user, login.cluster, "#!/bin/sh\n")
    membership = memberships.request_access(astro, login.user, "Galaxies")
    tokens.create_token(login.user, "laptop")
    professor = application.supervisor
    invited, _steps = enrolment.enrol(professor, professor, "Physics", [Person(1, "", "new@example.org")], None)
    arguments = {
        **{name: [] for name in ("project-new", "cluster-new", "cluster-helper", "job-check")},
        "intervention": [login.cluster.interventions.create(actor=professor, action="hold", target="7").pk],
        "class-new": [],
        "class": [invited.pk],
        "invitation": [invited.requests.get().pk],
        "person": [login.user.pk],
        "renewal": [renewals.request_renewal(login.user, None, in_days(9), "More").pk],
        "renew-by-link": [renewal_path(login.user).split("/")[-2]],
        "key-": [login.user.ssh_keys.create(key=login.public_key).pk],
        "claim-": [claims.start(login.cluster, "prof", professor).get_absolute_url().split("/")[-2]],
        "cluster-": ["lab"],
        "password-set": ["x", "y"],
        "application": [application.applicant_path.split("/")[-2]],
        "account-request": [application.pk],
        "access-request": [membership.pk],
        "project": ["astro"],
        "token": [login.user.api_tokens.get().pk],
        "template-": [login.cluster.templates.create(owner=login.user, name="mine").pk],
        "compose-": ["lab"],
        "node": ["lab", "gpu01"],
        "queued-job": ["lab", "7"],
        "job": [job.pk],
    }

    def url_of(name):
        short = name.removeprefix("api:")
        takes_none = short.endswith("-list") or short in ("jobs", "projects", "nodes")
        return reverse(
            name, args=[] if takes_none else next((v for k, v in arguments.items() if short.startswith(k)), [])
        )

    return url_of


def gets_through(client, method, url):
    with transaction.atomic():
        response = (
            client.post(url, BODY)
            if method == "post"
            else client.generic(method.upper(), url + QUERY * ("/api/" in url), "a" * (method == "put"))
        )
        transaction.set_rollback(True)
    assert response.status_code != 500
    return response.status_code not in (401, 403, 404, 405) and not response.get("Location", "").startswith("/sign-in/")


@pytest.mark.parametrize("name", ROUTES)
def test_only_the_right_people_get_through(name, url_of, people, as_user):
    clients = {role: as_user(getattr(people, role)) for role in SIGNED_IN} | {"anonymous": Client()}
    for method in ("get", "post", *["put", "delete"] * name.startswith("api:")):
        allowed = {role for role, client in clients.items() if gets_through(client, method, url_of(name))}
        assert allowed == ROUTES[name].get(method, set()), method


def test_nobody_elses_job_is_listed(url_of, people, as_user):
    for person in (people.teammate, people.professor, people.admin):
        assert as_user(person).get("/api/v1/jobs/").json()["count"] == 0
        assert "job.sh" not in as_user(person).get("/jobs/").text


@pytest.mark.parametrize("name", [name for name in ROUTES if name.startswith("api:")])
def test_a_token_reaches_one_scope_and_a_read_only_one_changes_nothing(name, url_of, people):
    def reaches(*scopes, **options):
        token = tokens.create_token(getattr(people, min(ROUTES[name][method])), "test", scopes, **options)
        return gets_through(Client(headers={"Authorization": f"Bearer {token}"}), method, url_of(name))

    for method in ROUTES[name]:
        assert sum(map(reaches, ApiToken.Scope.values)) == 1
        assert reaches(*ApiToken.Scope.values, is_read_only=True) == (method == "get")
        assert not reaches(*ApiToken.Scope.values, ends_on=in_days(-1))
