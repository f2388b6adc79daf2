"""A fixed cast of people, and a cluster that never answers. tests/cluster has one that does."""

import os
import socket
from types import SimpleNamespace
from unittest import mock

import pytest
from django.db import connection
from django.test import Client
from rest_framework.test import APIClient

from accounts import tokens
from accounts.models import AccountRequest, Project, User
from clusters.models import Cluster, Login, Node, Partition
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.support import missing

PASSWORD = "correct-horse-battery"


def pytest_runtest_setup(item):
    if item.get_closest_marker("several_users") and os.geteuid() != 0:
        missing("needs several Unix users, which the sandbox has only as root")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With several workers, the tests that share a sandbox or a demo stay together."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(folder if folder in ("cluster", "browser") else "rest"))


@pytest.fixture(scope="session", autouse=True)
def _emptied_audit_log():
    """Between tests SQLite's tables are emptied by DELETE. The migrate signal that follows puts the trigger back."""
    operations = type(connection.ops)

    def sql_flush(*args, real=operations.sql_flush, **kwargs):
        return ["DROP TRIGGER IF EXISTS audit_no_delete"] * (connection.vendor == "sqlite") + real(*args, **kwargs)

    with mock.patch.object(operations, "sql_flush", sql_flush):
        yield


@pytest.fixture
def people(db):
    def person(name, **fields):
        return User.objects.create_user(name, f"{name}@example.org", PASSWORD, name=f"Sample {name}", **fields)

    professor = person("professor", is_supervisor=True)
    return SimpleNamespace(
        professor=professor,
        other_professor=person("lecturer", is_supervisor=True),
        student=person("student", supervisor=professor),
        teammate=person("teammate", supervisor=professor),
        coordinator=person("coordinator"),
        other_coordinator=person("chemist"),
        admin=person("admin", is_staff=True),
    )


@pytest.fixture
def astro(people):
    Project.objects.create(slug="chem", name="Chemistry").coordinators.add(people.other_coordinator)
    project = Project.objects.create(slug="astro", name="Astrophysics")
    project.coordinators.add(people.coordinator)
    return project


@pytest.fixture
def application(people):
    return AccountRequest.objects.create(
        state="pending",
        name="Sample applicant",
        email="applicant@example.org",
        login="applicant",
        affiliation="Physics",
        purpose="A thesis",
        supervisor=people.professor,
    )


@pytest.fixture(scope="session")
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def cluster(astro, closed_port):
    cluster = Cluster.objects.create(
        slug="lab",
        name="Lab",
        host="127.0.0.1",
        port=closed_port,
        host_keys=[public_key_of(generate_private_key())],
        operator="portal",
        default_account="general",
    )
    size = {"cpus": 32, "cpus_used": 0, "memory_mib": 65536, "memory_used_mib": 0, "state": "idle"}
    for name, fields in {"batch": {"is_default": True}, "gpu": {}, "astro": {"allowed_accounts": ["astro"]}}.items():
        Partition.objects.create(cluster=cluster, name=name, raw_state="UP", max_seconds=86400, **fields)
        gpus = {"a100": 4} if name == "gpu" else {}
        Node.objects.create(cluster=cluster, name=f"{name}01", partitions=[name], gpus=gpus, **size)
    astro.partitions.create(cluster=cluster, name="astro", account="astro")
    return cluster


@pytest.fixture
def login(cluster, people):
    Login.objects.create(cluster=cluster, user=people.teammate, name="teammate", state="ready", uid=2)
    return Login.objects.create(cluster=cluster, user=people.student, name="student", state="ready", uid=1)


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
