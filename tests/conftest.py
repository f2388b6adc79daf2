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
# A folder with this many tests is shared out among several workers. In integration, each has its own sandbox.
SHARES = {"integration": 3, "portal": 3}
SLOWEST = ("browser", "integration", "history", "cloud", "verdict", "portal")


def folder_of(item):
    return item.nodeid.split("/")[1]


def pytest_runtest_setup(item):
    if item.get_closest_marker("several_users") and os.geteuid() != 0:
        missing("needs several Unix users, which the sandbox has only as root")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """With several workers, a folder's tests stay together, since they share a sandbox or a demo."""
    for item in items:
        folder = folder_of(item)
        share = zlib.crc32(item.path.name.encode()) % SHARES.get(folder, 1)
        item.add_marker(pytest.mark.xdist_group(f"{folder}{share}"))
    yield
    if hasattr(config, "workerinput"):  # The folders that take longest begin first.
        places = {folder: place for place, folder in enumerate(SLOWEST)}
        items.sort(key=lambda item: places.get(folder_of(item), len(places)))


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
