"""Who may use each route, and who may read what. A route that is missing here fails the test."""

import re
from contextlib import nullcontext
from unittest import mock
from urllib.parse import urlencode

import pytest
from django.template.backends.django import Template
from django.urls import URLResolver, get_resolver, is_valid_path, resolve

from accounts.approvals import lifecycle
from accounts.auth import tokens
from accounts.models import ApiToken, User
from tests.portal.world import Visitor, undoing
from tests.support import in_days

pytestmark = [pytest.mark.slow, pytest.mark.django_db]

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
# The member owns whatever an address names. "suspended" is that member, given every power and then suspended.
SIGNED_IN = {"member", "teammate", "supervisor", "other-supervisor", "coordinator", "other-coordinator", "staff"}
ROLES = SIGNED_IN | {"anonymous", "applicant", "suspended"}
GROUPS = {
    "anyone": ROLES,
    "signed-in": SIGNED_IN,
    "with-login": {"member", "teammate"},
    "supervisors": {"supervisor", "other-supervisor"},
    "coordinators": {"coordinator", "other-coordinator"},
    "nobody": set(),
}

# Any other method, and anyone else, must be refused. GET includes HEAD, and * is every method.
PAGES = """
# Open to strangers
/                                            GET                   anyone
/sign-in/                                    GET POST PUT OPTIONS  anyone
/password/                                   GET POST              anyone
/apply/                                      GET POST              anyone
/apply/professor/                            GET POST              anyone
/apply/sent/                                 GET                   anyone
/claim/                                      GET POST              anyone
/language/                                   POST                  anyone
/policy/                                     GET                   anyone
/accent/2563c9.css                           GET                   anyone
/health/live/                                GET                   anyone
/health/ready/                               GET                   anyone
/api/v1/docs/                                GET                   anyone
/api/v1/schema/                              GET                   anyone

# Opened by a mailed link
/apply/status/{application_link}/            GET POST              applicant
/apply/status/{invitation_link}/             GET POST              applicant
/password/{password_link}/                   *                     member
/renew/{renewal_link}/                       GET POST              member
/new-address/{address_link}/                 GET POST              member
/join/{join_link}/                           GET POST              applicant
/claim/{claim_link}/                         GET POST              supervisor

# Closed until a site sets them up
/sign-in/oidc/                               GET                   nobody
/sign-in/oidc/return/                        GET                   nobody
/metrics                                     GET                   nobody
/logo                                        GET                   nobody

# Open only while a restore waits for its review
/restore/1/link/                             GET POST              nobody

# The search box
/search/?q=a                                 GET                   signed-in

# One's own account
/sign-in/code/                               GET POST              signed-in
/sign-out/                                   POST OPTIONS          signed-in
/password/change/                            GET POST PUT OPTIONS  signed-in
/profile/                                    GET POST              signed-in
/profile/locale/                             GET POST              signed-in
/profile/second-factor/                      GET POST              signed-in
/profile/logins/request/                     GET POST              signed-in
/profile/logins/check/                       POST                  signed-in
/profile/keys/                               GET POST              signed-in
/profile/keys/{key}/remove/                  POST                  member
/profile/tokens/{token}/revoke/              POST                  member
/profile/sign-on/                            GET POST              signed-in
/profile/sign-on/{identity}/unlink/          POST                  member
/profile/address/refuse/                     POST                  signed-in
/renew/                                      GET POST              signed-in
/notices/                                    GET POST              signed-in

# Requests, people and projects
/requests/                                   GET POST              signed-in
/requests/preferences/                       GET POST              supervisors coordinators staff
/requests/accounts/{application}/            GET POST              supervisor staff
/requests/accounts/{application}/professor/  POST                  staff
/requests/renewals/{renewal}/                GET POST              supervisor staff
/requests/access/{membership}/               GET                   member coordinator staff
                                             POST                  coordinator staff
/people/                                     GET POST              supervisors staff
/requests/logins/{login_request}/            GET POST              staff
/people/new/                                 GET POST              staff
/people/{member}/edit/                       GET POST              staff
/people/{supervisor}/logins/new/             GET POST              staff
/people/logins/{login}/                      GET POST              staff
/people/suggestions/                         GET                   supervisors coordinators staff
/people/{member}/                            GET POST              supervisor staff
/people/{member}/offboard/                   GET POST              staff
/people/dormant/                             GET POST              staff
/people/unsupervised/                        GET POST              staff
/people/unsupervised/?csv                    GET POST              staff
/people/offboarded/                          GET                   staff
/classes/new/                                GET POST              supervisors staff
/classes/{class}/                            GET POST              supervisor staff
/invitations/{invitation}/withdraw/          POST                  supervisor staff
/yearly-review/                              GET                   supervisors coordinators staff
                                             POST                  staff
/yearly-review/{group_review}/               GET POST              supervisor staff
/projects/                                   GET                   signed-in
/projects/astro/                             GET POST              signed-in
/projects/astro/edit/                        GET POST              staff
/projects/astro/hand-over/                   GET POST              staff
/projects/astro/archive/                     GET POST              staff
/projects/old/restore/                       GET POST              staff
/projects/new/                               GET POST              staff
/mail/                                       GET POST              signed-in
/audit/                                      GET                   staff
/audit/?csv                                  GET                   staff
/restore/                                    GET POST              staff

# The console
/admin/accounts/user/                        GET                   signed-in
/console/                                    GET                   staff
/console/health/                             GET POST              staff
/console/outbox/                             GET POST              staff
/console/site-file/                          GET POST              staff
/console/site-file/export/                   GET                   staff
/console/site/                               GET POST              staff
/console/site/texts/                         GET POST              staff
/console/site/terms/                         GET POST              staff
/console/site/rules/                         GET POST              staff
/console/site/announcements/                 GET                   staff
/console/site/announcements/new/             GET POST              staff
/console/site/announcements/{announcement}/  GET POST              staff
/console/site/announcements/{announcement}/delete/  POST                  staff
/console/site/sizes/                         GET                   staff
/console/site/sizes/new/                     GET POST              staff
/console/site/sizes/{size}/                  GET POST              staff
/console/site/sizes/{size}/delete/           POST                  staff
/console/site/snippets/                      GET                   staff
/console/site/snippets/new/                  GET POST              staff
/console/site/snippets/{snippet}/            GET POST              staff
/console/site/snippets/{snippet}/delete/     POST                  staff
/console/site/templates/                     GET                   staff
/console/site/templates/new/                 GET POST              staff
/console/site/templates/{site_template}/     GET POST              staff
/console/site/templates/{site_template}/delete/  POST                  staff

# Clusters
/queue/                                      GET                   signed-in
/queue/lab/7/                                GET POST              staff
/nodes/                                      GET                   signed-in
/nodes/lab/gpu01/                            GET                   signed-in
                                             POST                  staff
/partitions/                                 GET                   signed-in
/run-now/                                    GET                   signed-in
/usage/?by=partition                         GET                   signed-in
/usage/?csv                                  GET                   signed-in
/usage/jobs/                                 GET                   signed-in
/usage/jobs/?csv                             GET                   signed-in
/usage/waste/                                GET                   signed-in
/usage/monthly-mail/                         POST                  signed-in
/usage/utilisation/                          GET                   staff
/usage/year/                                 GET                   staff
/usage/ledger/                               GET                   staff
/jobs/history/                               GET                   signed-in
/clusters/                                   GET POST              staff
/clusters/new/                               GET POST              staff
/clusters/helper/                            GET                   staff
/clusters/lab/edit/                          GET POST              staff
/clusters/lab/retire/                        GET POST              staff
/clusters/lab/bring-back/                    POST                  staff
/clusters/lab/remove/                        POST                  staff
/clusters/lab/connection/                    GET POST              staff
/clusters/lab/import/                        GET POST              staff
/clusters/lab/import/people/                 GET POST              staff
/clusters/lab/import/projects/               GET POST              staff
/clusters/lab/import/preview/                GET POST              staff
/clusters/lab/import/undo/                   GET POST              staff
/clusters/lab/invitations/                   GET POST              staff

# Jobs
/jobs/                                       GET                   signed-in
/jobs/on/lab/7/                              GET                   member
/jobs/cancel/                                POST                  signed-in
/jobs/new/                                   GET POST              signed-in
/jobs/new/?job={job}&cluster=lab             GET                   member
                                             POST                  with-login
/jobs/new/?template={template}&cluster=lab   GET                   member
                                             POST                  with-login
/jobs/new/lab/edit/                          POST                  with-login
/jobs/new/lab/advice/                        GET POST              with-login staff
/jobs/new/lab/download/                      POST                  with-login
/jobs/new/lab/sizes/                         GET                   with-login
/jobs/new/lab/folders/                       GET                   with-login
/jobs/new/lab/variables/                     GET                   with-login
/jobs/new/lab/template/                      POST                  signed-in
/templates/                                  GET                   signed-in
/templates/{template}/delete/                POST                  member
/interactive/                                GET POST              with-login
/jobs/{job}/                                 GET                   member
/jobs/{job}/output/                          GET                   member
/jobs/{job}/command/                         GET                   member
/jobs/{job}/output/new/                      GET                   member
/jobs/{job}/scratch/                         GET                   member
/jobs/{job}/scratch/fetch/                   POST                  member
/jobs/{job}/charts/                          GET                   member
/jobs/{job}/way-in/                          GET                   member
/jobs/{job}/cancel/                          POST                  member
/jobs/{job}/hold/                            POST                  member
/jobs/{job}/release/                         POST                  member
/jobs/{job}/requeue/                         POST                  member

# Terminals and apps
/terminal/                                   GET POST              with-login
/terminals/{terminal}/                       GET                   member
/terminals/{terminal}/close/                 POST                  member
/apps/                                       GET                   with-login
/apps/shell/                                 GET POST              with-login
/sessions/                                   GET                   signed-in
/sessions/{session}/                         GET                   member
/sessions/{session}/open/                    GET                   member
/sessions/{session}/end/                     POST                  member
/sessions/{session}/keep/                    POST                  member
/console/sessions/                           GET                   staff
/console/sessions/{session_job}/end/         GET POST              staff

# Only for the gateway, with its key
/.gateway/admit/                             POST                  nobody
/.gateway/route/                             POST                  nobody
/.gateway/enter/                             POST                  nobody
/.gateway/report/                            POST                  nobody
/.gateway/ping/                              POST                  nobody

# Files
/files/                                      GET                   with-login
/files/download/                             GET                   with-login
/files/create/                               POST                  with-login
/files/run/                                  POST                  with-login
/files/save/                                 POST                  with-login
/files/executable/                           POST                  with-login
/files/upload/                               POST                  with-login
/files/rename/                               GET POST              with-login
/files/delete/                               GET POST              with-login
/files/delete-selected/                      POST                  with-login
"""

API = """
/api/v1/jobs/                                     GET              signed-in
                                                  POST             with-login
/api/v1/jobs/check/                               POST             with-login
/api/v1/jobs/{job}/                               GET              member
/api/v1/jobs/{job}/output/                        GET              member
/api/v1/jobs/{job}/wait/                          GET              member
/api/v1/jobs/{job}/cancel/                        POST             member
/api/v1/jobs/{job}/hold/                          POST             member
/api/v1/jobs/{job}/release/                       POST             member
/api/v1/jobs/{job}/requeue/                       POST             member

/api/v1/sessions/                                 GET              signed-in
                                                  POST             with-login
/api/v1/sessions/{session}/                       GET              member
/api/v1/sessions/{session}/end/                   POST             member

/api/v1/files/entries/?cluster=lab&path=a         GET              with-login
/api/v1/files/content/?cluster=lab&path=a         GET PUT DELETE   with-login
/api/v1/files/folder/                             POST             with-login
/api/v1/files/executable/                         POST             with-login
/api/v1/files/rename/                             POST             with-login
/api/v1/files/run/                                POST             with-login

/api/v1/clusters/                                 GET              signed-in
/api/v1/queue/                                    GET              signed-in
/api/v1/nodes/                                    GET              signed-in
/api/v1/partitions/                               GET              signed-in
/api/v1/announcements/                            GET              signed-in
/api/v1/usage/?by=partition                       GET              signed-in
/api/v1/runs/                                     GET              signed-in
/api/v1/waste/                                    GET              signed-in
/api/v1/utilisation/                              GET              staff
/api/v1/openings/?cluster=lab                     GET              with-login
/api/v1/interventions/                            GET POST         staff
/api/v1/interventions/{intervention}/             GET              staff

/api/v1/cluster-settings/                         GET POST         staff
/api/v1/cluster-settings/lab/                     GET PATCH DELETE  staff
/api/v1/cluster-settings/lab/retirement/          GET              staff
/api/v1/cluster-settings/lab/retire/              POST             staff
/api/v1/cluster-settings/lab/bring-back/          POST             staff
/api/v1/site-file/export/                         GET              staff
/api/v1/site-file/preview/                        POST             staff

/api/v1/logins/                                   GET POST         staff
/api/v1/logins/{login}/                           GET PATCH DELETE  staff
/api/v1/login-requests/                           GET POST         signed-in
/api/v1/login-requests/{login_request}/           GET              other-supervisor staff
/api/v1/login-requests/{login_request}/remark/    POST             other-supervisor staff
/api/v1/login-requests/{login_request}/approve/   POST             staff
/api/v1/login-requests/{login_request}/decline/   POST             staff
/api/v1/people/                                   GET POST         staff
/api/v1/people/student/                           GET PATCH        staff
/api/v1/people/student/address/                   POST DELETE      staff
/api/v1/people/student/identities/{identity}/     DELETE           staff
/api/v1/people/student/suspend/                   POST             staff
/api/v1/people/student/reinstate/                 POST             staff
/api/v1/people/student/offboarding/               GET POST         staff
/api/v1/people/student/offboarding/plan-home/     POST             staff
/api/v1/people/student/offboarding/cancel-home/   POST             staff
/api/v1/people/student/offboarding/retry-home/    POST             staff
/api/v1/people/student/revoke/                    POST             staff

/api/v1/site/                                     GET PUT          staff
/api/v1/site/announcements/                       GET POST         staff
/api/v1/site/announcements/{announcement}/        GET PUT DELETE   staff
/api/v1/site/sizes/                               GET POST         staff
/api/v1/site/sizes/{size}/                        GET PUT DELETE   staff
/api/v1/site/snippets/                            GET POST         staff
/api/v1/site/snippets/{snippet}/                  GET PUT DELETE   staff
/api/v1/site/templates/                           GET POST         staff
/api/v1/site/templates/{site_template}/           GET PUT DELETE   staff

/api/v1/projects/                                 GET              signed-in
                                                  POST             staff
/api/v1/projects/astro/                           GET              signed-in
                                                  PUT              staff
/api/v1/projects/astro/members/                   POST             coordinator staff
/api/v1/projects/astro/rename/                    POST             staff
/api/v1/projects/astro/hand-over/                 POST             staff
/api/v1/projects/astro/archive-preview/           GET              staff
/api/v1/projects/astro/archive/                   POST             staff
/api/v1/projects/old/restore-preview/             GET              staff
/api/v1/projects/old/restore/                     POST             staff

/api/v1/health/status/                            GET              staff
/api/v1/health/check/                             POST             staff
/api/v1/outbox/                                   GET              staff
/api/v1/outbox/test/                              POST             staff
/api/v1/outbox/{mail}/                            GET              staff
/api/v1/outbox/{mail}/retry/                      POST             staff

/api/v1/account-requests/                         GET              signed-in
/api/v1/account-requests/{application}/           GET              supervisor staff
/api/v1/account-requests/{application}/approve/   POST             supervisor staff
/api/v1/account-requests/{application}/decline/   POST             supervisor staff
/api/v1/account-requests/{application}/remark/    POST             supervisor staff
/api/v1/account-requests/{application}/professor/  POST           staff

/api/v1/access-requests/                          GET POST         signed-in
/api/v1/access-requests/{membership}/             GET              member coordinator staff
/api/v1/access-requests/{membership}/remark/      POST             member coordinator staff
/api/v1/access-requests/{membership}/withdraw/    POST             member
/api/v1/access-requests/{membership}/approve/     POST             coordinator staff
/api/v1/access-requests/{membership}/decline/     POST             coordinator staff
/api/v1/access-requests/{membership}/revoke/      POST             coordinator staff
/api/v1/access-requests/{membership}/end/         POST             coordinator staff

/api/v1/renewals/                                 GET POST         signed-in
/api/v1/renewals/{renewal}/                       GET              member supervisor staff
/api/v1/renewals/{renewal}/remark/                POST             member supervisor staff
/api/v1/renewals/{renewal}/approve/               POST             supervisor staff
/api/v1/renewals/{renewal}/decline/               POST             supervisor staff
"""

# Who finds each private word of the world anywhere, in any list, page, download or refusal.
READERS = """
private-script     member
private-folder     member
private-log        member
private-draft      member
private-template   member
private-key        member
private-token      member staff
private-queued     member staff
private-job        member supervisor staff
private-usage      member supervisor coordinator staff
private-address    member supervisor coordinator staff
private-wish       member coordinator staff
private-renewal    member supervisor staff
private-purpose    applicant supervisor staff
private-question   applicant supervisor staff
private-class      applicant supervisor staff
private-invitee    applicant supervisor staff
private-login      other-supervisor staff
private-hold       staff
"""

# Enough for each route to come to the question of who asks.
BODY = {"decision": "approve", "cluster": "lab", "script": "#!/bin/sh\n", "ends_on": "", "text": "?"}
BODY |= {"path": "a", "to": "b", "command": "true", "app": "shell", "minutes": 5}
# Drawing is most of a page's time, and says nothing of who gets through. GET draws each one.
# The queue reads what it has drawn.
UNDRAWN = mock.patch.object(Template, "render", lambda _template, context=None, request=None: "")  # noqa: PT008


def roles_in(words):
    roles = set().union(*(GROUPS.get(word, {word}) for word in words))
    assert roles <= ROLES
    return roles


def read(table):
    """By method and address: who gets through."""
    routes, address = {}, None
    for line in re.findall(r"(?m)^[^#\n].*", table):
        address, methods, who = re.split(r"\s{2,}", line if line[0] == "/" else f"{address}{line}")
        listed = METHODS if methods == "*" else methods.replace("GET", "GET HEAD").split()
        for method in METHODS:
            routes.setdefault((method, address), set()).update(roles_in(who.split()) if method in listed else ())
    return routes


API_ROUTES = read(API)
ROUTES = read(PAGES) | API_ROUTES


def patterns_in(resolver, start=""):
    for pattern in resolver.url_patterns:
        route = URLResolver._join_route(start, str(pattern.pattern))
        yield from patterns_in(pattern, route) if isinstance(pattern, URLResolver) else [route]


def gets_through(answer):
    assert answer.status != 500, f"{answer.request.method} {answer.request.path}"
    place = answer.headers.get("Location", "")
    is_sent_away = place.startswith("/sign-in/")
    return answer.status not in (401, 403, 404, 405) and not is_sent_away


def tour(world, visitor, requests, **credentials):
    """Gives the requests that got through, and where each private word was seen. A refusal must change nothing."""
    through, seen = set(), {}
    with undoing() as undo:
        for method, pattern in sorted(requests):
            body = urlencode(BODY) if method in ("POST", "PUT", "PATCH") else ""
            with nullcontext() if method == "GET" or pattern == "/queue/" else UNDRAWN:
                answer = world.ask(method, world.address(pattern, visitor), body, **credentials)
            seen |= dict.fromkeys(re.findall(r"private-[a-z]+", answer.text), pattern)
            if gets_through(answer):
                through.add((method, pattern))
            else:
                assert answer.wrote <= {ApiToken._meta.db_table}, f"{method} {pattern}"  # Its time of last use.
            if answer.wrote:
                undo()
    return through, seen


def open_to(role, routes):
    return {request for request, roles in routes.items() if role in roles}


def tried_by(role, routes):
    """HEAD, and a method that a route has for nobody, are answered alike for everyone, so three roles try those."""
    if role in ("anonymous", "member", "staff"):
        return routes
    return {
        request: roles for request, roles in routes.items() if request[0] == "GET" or (roles and request[0] != "HEAD")
    }


def words_for(role):
    return {word for word, *who in map(str.split, READERS.strip().splitlines()) if role in roles_in(who)}


def visitor_in(world, role):
    if role != "suspended":
        return world.visitors[role]
    member = User.objects.get(pk=world.names["member"])
    User.objects.filter(pk=member.pk).update(is_staff=True, is_supervisor=True)
    world.astro.coordinators.add(member)
    lifecycle.suspend(member, world.people.admin, "Left")
    return world.visitors["member"]


def test_every_route_is_listed(world):
    addresses = {world.address(pattern, Visitor()).partition("?")[0] for _method, pattern in ROUTES}
    assert {resolve(address).route for address in addresses} == set(patterns_in(get_resolver()))


def test_the_demos_mailbox_has_no_route_outside_the_demo():
    assert not is_valid_path("/demo/mail/")


@pytest.mark.parametrize("role", sorted(ROLES))
def test_a_session_opens_and_shows_only_what_the_tables_say(role, world):
    visitor, routes = visitor_in(world, role), tried_by(role, ROUTES)
    through, seen = tour(world, visitor, routes, session=visitor.session)
    assert through == open_to(role, routes)
    assert set(seen) == words_for(role), seen


@pytest.mark.parametrize("role", sorted(ROLES - {"anonymous"}))
def test_a_token_opens_and_shows_no_more_of_the_api(role, world):
    visitor, routes = visitor_in(world, role), tried_by(role, API_ROUTES)
    through, seen = tour(world, visitor, routes, token=visitor.token)
    assert through == open_to(role, routes)
    assert set(seen) <= words_for(role), seen


def test_a_token_opens_no_page(world):
    staff = world.visitors["staff"]
    pages = {request for request in ROUTES.keys() - API_ROUTES if request[0] in ("GET", "POST")}
    assert tour(world, staff, pages, token=staff.token) == (open_to("anonymous", ROUTES) & pages, {})


@pytest.mark.parametrize(("role", "person"), [("member", "student"), ("staff", "admin")])  # Between them, every route.
def test_a_route_has_one_scope_and_a_read_only_token_changes_nothing(role, person, world):
    def opened_by(*scopes, **options):
        token = tokens.create_token(getattr(world.people, person), "limited", scopes, **options)
        return tour(world, world.visitors[role], allowed, token=token)[0]

    allowed, scopes = open_to(role, API_ROUTES), ApiToken.Scope.values
    assert sorted(request for scope in scopes for request in opened_by(scope)) == sorted(allowed)
    assert opened_by(*scopes, is_read_only=True) == {request for request in allowed if request[0] in ("GET", "HEAD")}
    assert opened_by(*scopes, ends_on=in_days(-1)) == set()
