"""What the editor is told about a script. Its patterns mean the same to Python as to a browser."""

import re

import pytest

from clusters.models import Catalog, Cluster
from jobs.models import Draft
from portal.demo.pbs_sample import describe_pbs_sample


@pytest.fixture
def offered(edit):
    def offered(line, cluster="lab"):
        if cluster not in rules:
            rules[cluster] = edit.client.get(f"/jobs/new/{cluster}/advice/").json()["rules"]
        for rule in rules[cluster]:
            if match := re.search(rule["pattern"], line):
                return [option["label"] for option in rule["options"] if option["label"].startswith(match[1])]
        return []

    rules = {}
    return offered


def test_slurm_scripts_are_offered_directives_and_only_what_the_person_may_use(offered):
    Catalog.objects.update(modules=["cuda/12.4", "gcc/13"])
    Cluster.objects.update(version="22.05.8")
    expected = {
        "#SB": ["#SBATCH "],
        "#SBATCH --part": ["--partition="],
        "#SBATCH -N 2 --excl": ["--exclude=", "--exclusive"],
        "#SBATCH --segm": [],  # It came with a later Slurm than this cluster's.
        "#SBATCH -p ": ["batch", "gpu"],
        "#SBATCH --partition=batch,g": ["gpu"],
        "#SBATCH --account=": ["general"],
        "#SBATCH --qos s": ["short"],
        "#SBATCH --reservation=": ["course"],
        "#SBATCH --gres=gpu:": ["gpu:a100:1"],
        "#SBATCH --gpus-per-node=a": ["a100:1"],
        "#SBATCH -p gpu ": [],
        "#SBATCH -N 1 # or -p ": [],
        "module purge; module load gcc/13 cu": ["cuda/12.4"],
        "module load gcc/13; cu": [],
        "mkdir -p ": [],
    }
    assert {line: offered(line) for line in expected} == expected


def test_pbs_scripts_are_offered_queues_and_each_resource_where_it_belongs(offered):
    describe_pbs_sample()
    expected = {
        "#P": ["#PBS "],
        "#PBS -q ": ["gpuq"],
        "#PBS -l wall": ["walltime="],
        "#PBS -l select=2:ncpus=4:ng": ["ngpus="],
        "#PBS -l select=2:wall": [],
        "#PBS -l select=2,wall": ["walltime="],
        "#PBS -J": ["-J "],
    }
    assert {line: offered(line, "pbs-sample") for line in expected} == expected


def test_a_file_is_checked_and_mended_without_becoming_a_draft(edit):
    script = "#!/bin/bash\n\n#SBATCH --partiton=gpu  # mine\nls"
    [problem] = edit.client.post("/jobs/new/lab/advice/", {"script": script}).json()["problems"]
    mended = edit.client.post("/jobs/new/lab/advice/", {"script": script, "fix": problem["key"]}).json()

    assert (problem["line"], problem["severity"]) == (3, "error")
    assert mended == {"script": script.replace("partiton", "partition"), "problems": []}
    assert not Draft.objects.exists()


def test_staff_with_no_login_are_advised_on_a_template_without_being_refused_its_partition(cluster, people, as_user):
    client = as_user(people.admin)
    script = "#!/bin/bash\n#SBATCH -p gpu\n#SBATCH --tiem=5\n"
    [problem] = client.post("/jobs/new/lab/advice/", {"script": script}).json()["problems"]
    rules = client.get("/jobs/new/lab/advice/").json()["rules"]

    assert (problem["line"], problem["fix"]) == (3, "Use --time")
    assert {"label": "gpu"} in next(rule["options"] for rule in rules if re.search(rule["pattern"], "#SBATCH -p "))
