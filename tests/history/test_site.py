"""The site is what the other tests take it for, by Slurm's own word."""

import pytest

pytestmark = pytest.mark.several_users


def refusal(lab, name, options):
    done = lab.sandbox.run(name, "sbatch", "--test-only", *options.split(), "--wrap=true")
    return done.stderr if done.returncode else ""


def test_it_has_its_people_and_keeps_them_apart(lab):
    assert lab.as_admin("getent passwd | grep -c ':Sample '") == "150"
    assert lab.sh("astro02", "squeue -h -o %j") == "sample-running"
    assert lab.eventually(lambda: lab.sh("astro01", "sacct -anXP -o User | sort -u")) == "astro01"
    assert lab.sh("head_genomics", "squeue -h -o %j") == "sample-shards"
    assert "sample-optics" in lab.sh("optics01", "scontrol show reservation")
    assert "sample-optics" not in lab.sh("astro01", "scontrol show reservation")


def test_its_rules_are_in_force(lab):
    assert not refusal(lab, "per_partition", "-p gpu -q gpuqos")
    assert "Invalid qos" in refusal(lab, "per_partition", "-p batch -q gpuqos")
    assert "Invalid account" in refusal(lab, "gpu_only", "-p batch")
    assert "name a partition" in refusal(lab, "astro01", "")
    assert not refusal(lab, "site_admin", "")
    with lab.partition_demanded():
        assert "name a partition" in refusal(lab, "site_admin", "")


def test_its_jobs_have_a_past(lab):
    def runs(name, fields="State"):
        return lab.as_admin(f"sacct -anXPD -j {lab.id_of(name)} -o {fields}").splitlines()

    lab.eventually(lambda: runs("sample-requeued") == ["REQUEUED", "COMPLETED"])
    assert runs("sample-suspended") == ["SUSPENDED"]
    assert runs("sample-array") == ["COMPLETED", "FAILED"]
    assert "gpu" not in runs("sample-gpus", "AllocTRES")[0]
    assert lab.as_admin("squeue -h -n sample-never-starts -o %r") == "AssocMaxWallDurationPerJobLimit"
    assert "shard" in lab.as_admin("squeue -h -t running -n sample-shards -o %b")
