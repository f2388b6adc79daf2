"""A cluster's first and last days in the portal."""

import pytest
from django.utils import timezone

from accounts.approvals import lifecycle
from clusters.models import Cluster
from clusters.setup import retirement
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.support import eventually

pytestmark = pytest.mark.several_users


def test_a_new_cluster_opens_once_its_helper_answers(lab):
    Cluster.objects.update(hidden_since=timezone.now(), helper="/usr/local/sbin/not-installed")
    assert (lab.run("poll"), lab.run("open"), Cluster.objects.visible_to(None).count()) == ("", "", 0)
    Cluster.objects.update(helper=lab.cluster.helper)
    assert (lab.run("open"), Cluster.objects.visible_to(None).count()) == ("", 1)


def test_a_retired_cluster_gets_suspensions_alone_and_its_jobs_are_found_again(lab, people):
    key = generate_private_key()
    member = lab.admit(ssh_key=public_key_of(key))
    job = lab.until(lab.submit(member, "until [ -e go ]; do sleep 0.2; done"), "running", "follow")
    latecomer = lab.approve()
    retirement.retire(lab.cluster, people.admin)
    lab.sh(member.name, "touch ~/go")
    eventually(lambda: "COMPLETED" in lab.sh(member.name, "sacct -nX"))
    assert lab.opens(member.name, key)

    lifecycle.suspend(member.user, people.admin, "Left")
    lab.until(member, "closed", "access")
    assert not lab.opens(member.name, key)
    eventually(lambda: lab.sandbox.run(member.name, "sbatch", "--wrap=true").returncode)
    assert lab.as_admin(f"getent passwd {latecomer.name}; true") == ""

    retirement.bring_back(lab.cluster, people.admin)
    lab.until(job, "completed", "poll")
    lab.until(latecomer, "ready", "access")
