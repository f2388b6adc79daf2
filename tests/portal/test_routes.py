"""Each role asks for each route, and must get just what route_tables.py says."""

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
from gateway.messages import ORDER_HEADER
from tests.portal.route_tables import API_ROUTES, ROLES, ROUTES, words_for
from tests.portal.world import Visitor, undoing
from tests.support import in_days

pytestmark = [pytest.mark.slow, pytest.mark.django_db]

# Enough for each route to come to the question of who asks.
BODY = {"decision": "approve", "cluster": "lab", "script": "#!/bin/sh\n", "ends_on": "", "text": "?"}
BODY |= {"path": "a", "to": "b", "command": "true", "app": "shell", "minutes": 5, "size": 1}
BODY |= {"kind": "copy", "names": "a", "ids": 1, "project": "astro"}
# Drawing is most of a page's time, and says nothing of who gets through. GET draws each one.
# The queue reads what it has drawn.
UNDRAWN = mock.patch.object(Template, "render", lambda _template, context=None, request=None: "")  # noqa: PT008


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
            if ORDER_HEADER not in answer.headers:  # Only the gateway reads an order.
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
