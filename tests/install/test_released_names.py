"""What a site's programs, settings and data depend on in each release is still there today."""

import json
import tomllib

import pytest
from django.urls import is_valid_path

from portal.site_file import load_site
from tests.postgresql import own_database
from tests.support import ROOT

SCHEMA = "portal/api/openapi.json"


@pytest.fixture(scope="module")
def names(released, todays, tmp_path_factory):
    return [
        program.on(tmp_path_factory.mktemp("data"), **own_database()).ask("names.py") for program in (released, todays)
    ]


def test_pip_takes_todays_code_for_an_upgrade(released, todays):
    """From a wheel or a git address, pip installs nothing if the version in pyproject.toml is the one that it has."""
    assert todays.run("version") != released.run("version")


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        ("commands", "serve --port"),
        ("settings", "PORTAL_URL"),
        ("site-file keys", "stuck_minutes: int"),
        ("routines", "count"),
        ("stored choices", "accounts_accountrequest.state = approved"),
    ],
)
def test_no_name_is_gone(names, kind, sample):
    then, now = (set(version[kind]) for version in names)
    assert sample in then
    # The admin's log is in the audit log now, as test_upgrade.py shows.
    assert {name for name in then - now if not name.startswith("django_admin_log.")} == set()


def test_released_migrations_do_what_they_did(names):
    then, now = (version["migrations"] for version in names)
    assert then
    assert {name: now.get(name) for name in then} == then


def test_the_releases_site_files_load(released_source, db):
    files = sorted(released_source.glob("examples/*.toml"))
    assert files
    for file in files:
        site = tomllib.loads(file.read_text())
        assert [cluster.slug for cluster in load_site(site)] == [cluster["slug"] for cluster in site["clusters"]]


@pytest.mark.parametrize("path", ["/sign-in/oidc/return/", "/health/live/", "/health/ready/", "/metrics", "/claim/"])
def test_an_address_that_is_kept_outside_the_portal_is_still_served(path):
    assert is_valid_path(path)


def test_the_api_has_every_route_and_field_and_asks_for_nothing_new(released_source):
    then, now = (Api(top / SCHEMA) for top in (released_source, ROOT))
    assert "get /api/v1/jobs/{id}/ 200 application/json .members [] .state" in then.offered
    assert then.offered - now.offered == set()
    assert {(place, name) for place, name in now.demanded - then.demanded if place in then.offered} == set()


class Api:
    """A schema as two sets: what a caller may rely on, and what a caller must send."""

    def __init__(self, file):
        self.document, self.offered, self.demanded = json.loads(file.read_text()), set(), set()
        for path, methods in self.document["paths"].items():
            for method, operation in methods.items():
                self._read_operation(f"{method} {path}", operation)

    def _read_operation(self, route, operation):
        self.offered.add(route)
        for parameter in operation.get("parameters", []):
            self._read(f"{route} {parameter['in']} {parameter['name']}", parameter["schema"], is_sent=True)
            if parameter.get("required"):
                self.demanded.add((route, parameter["name"]))
        if operation.get("requestBody", {}).get("required"):
            self.demanded.add((route, "body"))
        for part, message in {"body": operation.get("requestBody", {}), **operation["responses"]}.items():
            self.offered.add(f"{route} {part}")
            for media, content in message.get("content", {}).items():
                self._read(f"{route} {part} {media}", content["schema"], is_sent=part == "body")

    def _read(self, place, schema, *, is_sent):
        if "$ref" in schema:
            schema = self.document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        self.offered |= {place, *(f"{place} = {value}" for value in schema.get("enum", []))}
        if "type" in schema:
            self.offered.add(f"{place}: {schema['type']}")
        if is_sent:
            self.demanded |= {(place, name) for name in schema.get("required", [])}
        inner = [(f"{place} .{name}", field) for name, field in schema.get("properties", {}).items()]
        inner += [(place, part) for part in schema.get("allOf", []) + schema.get("oneOf", [])]
        if "items" in schema:
            inner.append((f"{place} []", schema["items"]))
        for inner_place, inner_schema in inner:
            self._read(inner_place, inner_schema, is_sent=is_sent)
