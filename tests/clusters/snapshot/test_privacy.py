"""What a stored snapshot shows before a poll, and whose usage a coordinator sees."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from clusters.models import Cluster
from jobs.models import Job


def test_an_upgraded_cluster_shows_nobody_elses_jobs_before_its_first_poll(login, as_user):
    for number, owner in enumerate(["student", "teammate"]):
        login.cluster.queue.create(number=number, state="running", nodes=1, cpus=1, gpus=0, owner=owner)
    import_module("clusters.migrations.0009_privacy").close_until_read(apps, SimpleNamespace(connection=connection))
    client = as_user(login.user)
    assert [entry["owner"] for entry in client.get("/api/v1/queue/").json()["results"]] == ["student"]
    assert "teammate" not in client.get("/queue/").text
    assert client.get("/nodes/").status_code == 403


@pytest.mark.parametrize("kind", ["nodes", "partitions"])
def test_a_private_list_is_in_the_api_for_staff_only(cluster, people, as_user, kind):
    Cluster.objects.update(privacy={kind: True})
    assert as_user(people.student).get(f"/api/v1/{kind}/").json()["results"] == []
    assert len(as_user(people.admin).get(f"/api/v1/{kind}/").json()["results"]) == 3


@pytest.mark.parametrize("is_private", [False, True])
def test_the_composer_names_a_closed_partition_only_if_partitions_are_public(login, as_user, is_private):
    Cluster.objects.update(privacy={"partitions": is_private})
    client, script = as_user(login.user), "#!/bin/bash\n#SBATCH -p astor\ntrue\n"
    report = client.post("/jobs/new/lab/edit/", {"script": script, "action": "type"}).json()["report"]
    assert "no partition" in report
    assert ["astro" in text for text in (report, client.get("/jobs/new/").text)] == [not is_private] * 2


@pytest.mark.parametrize("is_private", [False, True])
def test_a_jobs_page_tells_the_state_of_its_nodes_only_if_nodes_are_public(login, as_user, is_private):
    Cluster.objects.update(privacy={"nodes": is_private})
    login.cluster.nodes.update(state="down", reason="Burnt out")
    placed = {"cluster": login.cluster, "login": login, "node_list": "gpu01"}
    running = Job.objects.create(scheduler_id="7", state="running", **placed)
    unbooted = Job.objects.create(scheduler_id="8", state="node_failure", raw_state="BOOT_FAIL", **placed)
    first, second = (as_user(login.user).get(job.get_absolute_url()).text for job in (running, unbooted))
    assert "failed to boot" in second
    assert ["lost touch" in first, "Burnt out" in second] == [not is_private] * 2
