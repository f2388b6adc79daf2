"""The demo's site, as a site file would give it."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from clusters.models import Cluster, Grant, Identity, Login
from clusters.schedulers.values import QUEUED_STATES, JobState
from clusters.setup.opening import open_cluster
from jobs.models import Job
from portal.demo import apps, sharing
from portal.sandbox import Sandbox
from portal.sandbox.accounting import DEFAULT_ACCOUNT
from portal.site_file import Load, load_site

SLUG = "sandbox"

INSTRUCTIONS = """\
This is a sample site. Its cluster is open to students and staff whose work a professor supervises.

Fill in the form and confirm your address. Your professor then decides, and your account is created \
as soon as they approve."""

USAGE_POLICY = """\
Use the cluster for research and teaching only, and keep your account to yourself.
Run work as jobs, not on the login node.
Nothing here is backed up: keep your own copy of what matters."""


# A site's real snippets change clocks and governors, which the sandbox must leave alone.
SNIPPET = {
    "slug": "load-log",
    "title": "Log each node's load",
    "description": "A sample of a site's snippet. It writes load-ID-NODE in your home.",
    "parameters": [{"name": "every", "label": "Seconds between readings", "type": "integer", "default": 5, "min": 1}],
    "apply": 'while cat /proc/loadavg; do sleep "$every"; done >~/"load-$SLURM_JOB_ID-$SLURMD_NODENAME" & logger=$!',
    "restore": 'kill "$logger"',
}

# The sandbox's disk has no quotas. What is in use is real, and the limits are samples that nothing enforces.
SAMPLE_QUOTA = """\
mib=1024
[ "$USER" = researcher ] && [ . -ef ~ ] && mib=16
echo "used_bytes=$(du -sB1 . | cut -f1) soft_bytes=$((mib << 20)) hard_bytes=$((mib << 21))"
echo "used_files=$(du -s --inodes . | cut -f1) hard_files=100000"
"""


def sandbox_cluster(sandbox: Sandbox) -> dict[str, Any]:
    layout, sample = sandbox.layout, {"method": "command", "command": "sample"}
    return {
        "slug": SLUG,
        "name": "Sandbox",
        "scheduler": "slurm",
        "host": "127.0.0.1",
        "port": layout.port("sshd"),
        "host_keys": [sandbox.host_key],
        "operator": layout.operator,
        "identity": (Identity.CERTIFICATE if layout.several_users else Identity.SHARED).value,
        "helper": str(layout.helper) if layout.several_users else "",
        "default_account": DEFAULT_ACCOUNT if layout.accounting else "",
        "storage_notes": "A sample of a site's notes. Nothing here is backed up, and scratch may be wiped at any time.",
        "bookmarks": [{"name": "Scratch", "path": f"{layout.root}/tmp"}],
        "poll_seconds": 3,
        "follow_seconds": 1,
        "composer": {
            "scratch": f"{layout.root}/tmp/$SLURMD_NODENAME",
            "gpu_memory_gb": {"a100": 40, "v100": 32, "t4": 16},
            "snippets": [SNIPPET],
        },
        "jobs": {"apps": apps.site_apps()},
        "storage": {
            "file_systems": [
                {"name": "Home, with a sample quota", "path": "~", **sample},
                {"name": "Scratch", "path": f"{layout.root}/tmp"},
                {"name": "Sample quota", "path": f"{layout.root}/projects/$PROJECT", "quota_of": "folder", **sample},
            ],
            "quota_commands": {"sample": SAMPLE_QUOTA},
            "shares_from_private_folders": True,
        },
    }


@transaction.atomic
def connect_sandbox(sandbox: Sandbox, *, is_new: bool) -> Cluster:
    """At every start, since the sandbox's port may have changed."""
    [cluster] = load_site({"clusters": [sandbox_cluster(sandbox)]}, Load(overrule=True))
    sandbox.trust(operator_key=cluster.operator_public_key, ca_key=cluster.ca_public_key)
    open_cluster(cluster)  # The sandbox is built to work, and the sample people need their logins at once.
    if is_new:  # After `sandbox wipe`, its jobs are gone, and everyone needs their account again.
        Job.objects.filter(cluster=cluster, state__in=QUEUED_STATES).update(
            state=JobState.UNKNOWN, ended_at=timezone.now()
        )
        Grant.objects.filter(login__cluster=cluster).delete()
        sharing.forget_samples(cluster)
        cluster.logins.update(state=Login.State.WANTED, uid=None, changed_at=timezone.now())
    return cluster


def describe_site() -> None:
    load_site(
        {
            "site": {
                "instructions": INSTRUCTIONS,
                "usage_policy": USAGE_POLICY,
                "acknowledgement": "A sample: this work used the Sandbox cluster.",
            },
            "people": [
                _person("professor", "Department of Physics", is_supervisor=True),
                _person("lecturer", "Department of Chemistry", is_supervisor=True),
                _person("coordinator", "Observatory"),
                _person("admin", "Research Computing", is_staff=True),
            ],
            "projects": [
                {
                    "slug": "astro",
                    "name": "Astrophysics",
                    "description": "A sample project that bought a node for its simulations of galaxy formation.",
                    "acknowledgement": "A sample: some simulations ran on machines of the Astrophysics project.",
                    "coordinators": ["coordinator@example.org"],
                    "partitions": [{"cluster": SLUG, "name": "astro", "account": "astro"}],
                }
            ],
        }
    )


def sample_identity(username: str) -> dict[str, str]:
    return {"name": f"Sample {username.title()}", "email": f"{username}@example.org"}


def _person(username: str, affiliation: str, **roles: bool) -> dict[str, Any]:
    return {"username": username, "affiliation": affiliation, **sample_identity(username), **roles}
