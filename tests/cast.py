"""The sample people, projects and cluster, for fixtures of any scope."""

from types import SimpleNamespace
from uuid import uuid4

from django.utils import timezone

from accounts.models import AccountRequest, Project, User
from clusters.encryption import encrypt
from clusters.models import Cluster, Login, Node, Partition
from clusters.ssh.keys import generate_private_key, public_key_of
from interactive.models import Session, run_of
from jobs.submission.services import submit_job

PASSWORD = "correct-horse-battery"


def people():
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


def astro(people):
    Project.objects.create(slug="chem", name="Chemistry").coordinators.add(people.other_coordinator)
    project = Project.objects.create(slug="astro", name="Astrophysics")
    project.coordinators.add(people.coordinator)
    return project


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


def login(cluster, people):
    Login.objects.create(cluster=cluster, user=people.teammate, name="teammate", state="ready", uid=2)
    return Login.objects.create(cluster=cluster, user=people.student, name="student", state="ready", uid=1)


def session(login, **fields):
    """Of an app that has answered."""
    job = submit_job(login.user, login.cluster, "#!/bin/sh\n")
    job.state, job.node_list, job.is_session, job.started_at = "running", "batch01", True, timezone.now()
    job.save()
    relay = {"relay_host": "batch01", "relay_port": 1, "encrypted_secret": encrypt("secret"), "run": run_of(job)}
    return Session.objects.create(pk=uuid4(), job=job, app="jupyterlab", kind="web", **relay | fields)


def reading(login, **fields):
    return login.quota_readings.create(**{"path": "~", "quota_of": "user", "read_at": timezone.now()} | fields)


def scan(login, name):
    """Of a home with one file."""
    nothing = {"count": 0, "paths": []}
    findings = {"entries": [["", True, 2, 2], [name, False, 1, 1]], "unreadable": nothing, "mounts": nothing}
    findings |= {"extra_names": 0, "shares_links": False, "is_whole": True}
    return login.scans.create(path="~", state="completed", ended_at=timezone.now(), findings=findings)


def share(login, path):
    return login.shares.create(path=path, colleague=login.cluster.logins.get(name="teammate"), state="active")
