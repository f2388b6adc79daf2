"""A fixed cast of people, and a cluster that never answers. tests/integration has one that does."""

import os
import socket
import zlib
from unittest import mock

import pytest
from django.db import connection
from django.db.models.signals import post_migrate
from django.test import Client
from rest_framework.test import APIClient

from accounts.audit import append_only
from accounts.auth import tokens
from tests import cast
from tests.running_gateway import gateway  # noqa: F401
from tests.support import missing

PASSWORD = cast.PASSWORD
# The integration tests are shared out by their files' names, and each share has a sandbox. These make a share more.
SHARES, APART = 3, ("test_files.py", "test_powers.py", "test_staging.py")
SLOWEST = ("browser", "integration", "history", "cloud", "verdict", "portal")


def folder_of(item):
    return item.nodeid.split("/")[1]


def group_of(item):
    """What one worker runs. A folder's tests stay together, since most share a sandbox, a demo or a server."""
    folder, file = folder_of(item), item.path.name
    if folder == "integration":
        return f"integration{SHARES if file in APART else zlib.crc32(file.encode()) % SHARES}"
    return item.path.stem if folder == "portal" else folder


def turn_of(item):
    """What takes longest begins first, so that the workers end together."""
    folder = folder_of(item)
    place = SLOWEST.index(folder) if folder in SLOWEST else len(SLOWEST)
    return place, folder == "portal" and not item.getparent(pytest.Module).get_closest_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("several_users") and os.geteuid() != 0:
        missing("needs several Unix users, which the sandbox has only as root")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    yield
    if hasattr(config, "workerinput"):
        items.sort(key=turn_of)


@pytest.fixture(scope="session", autouse=True)
def _emptied_audit_log():
    """Between tests SQLite's tables are emptied by DELETE. The migrate signal that follows puts the trigger back."""
    operations = type(connection.ops)

    def sql_flush(*args, real=operations.sql_flush, **kwargs):
        drops = [f"DROP TRIGGER IF EXISTS {name}_no_delete" for name in append_only.TABLES]
        return drops * (connection.vendor == "sqlite") + real(*args, **kwargs)

    with mock.patch.object(operations, "sql_flush", sql_flush):
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_permissions():
    """The portal uses none, and Django would make them all again after each test that empties the tables."""
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.fixture
def people(db):
    return cast.people()


@pytest.fixture
def astro(people):
    return cast.astro(people)


@pytest.fixture
def application(people):
    return cast.application(people)


@pytest.fixture(scope="session")
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def cluster(astro, closed_port):
    return cast.cluster(astro, closed_port)


@pytest.fixture
def login(cluster, people):
    return cast.login(cluster, people)


@pytest.fixture
def as_user(db):
    def signed_in(user):
        client = Client()
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def api(db):
    def with_token(user):
        client = APIClient(headers={"Authorization": f"Bearer {tokens.create_token(user, 'test')}"})
        client.default_format = "json"
        return client

    return with_token
