"""Generated blocks, run as real jobs. Conda, Guix, Apptainer and the node settings are stand-in commands."""

import tomllib

import pytest

from clusters.models import Catalog
from clusters.snapshot.catalog import read_modules
from jobs.composer.context import ComposerContext
from jobs.submission.services import cancel_job
from portal.site_file.composer import load_composer
from portal.site_file.merging import Load
from tests.support import HOSTILE, ROOT, eventually, recording


def test_the_catalog_has_modules_qos_and_reservations(lab, member):
    lab.as_admin(f"scontrol create reservation=soon start=now+1days duration=10 nodes=cn01 users={member.unix_name}")
    try:
        assert (lab.run("poll"), lab.run("catalog")) == ("", "")
    finally:
        lab.as_admin("scontrol delete reservation=soon")
    member.refresh_from_db()
    context = ComposerContext(member)
    asked = context.read("#!/bin/sh\n").components[0]

    assert {"sample-cuda/11.8", "sample-cuda/12.4"} <= set(Catalog.objects.get().modules)
    assert (context.qos_choices(asked), context.reservation_choices(asked)) == (["normal", "short"], ["soon"])
    assert context.site.qos["short"].limits == {"MaxWall": {"wall": 30}, "MaxTRESPU": {"cpu": 8}}


@pytest.mark.parametrize("tool", ["lmod", "environment_modules"])
def test_both_module_tools_listings(tool):
    assert read_modules(recording(f"module_avail_{tool}").text) == ["cuda/11.8", "cuda/12.4", "tools"]


def test_modules_and_a_virtualenv_are_loaded_and_a_missing_module_stops_the_job(work):
    work.sh("/usr/bin/python3 -m venv --without-pip 'my env'")
    blocks = {"modules": {"names": "sample-cuda/11.8"}, "virtualenv": {"path": "my env"}}
    good = work.submit("-t 5", "echo $SAMPLE_CUDA; command -v python", blocks)
    bad = work.submit("-t 5", "echo ran on", {"modules": {"names": "nope"}})

    assert work.output(good) == f"11.8\n{work.path}/my env/bin/python\n"
    assert "ran on" not in work.output(bad, "failed")


def test_conda_guix_and_apptainer_get_their_arguments_as_text(work):
    work.sh("""mkdir -p etc/profile.d; echo 'conda() { printf "%s\\n" "$@"; }' >etc/profile.d/conda.sh""")
    work.stand_in("conda", 'echo "$WORK"')
    work.stand_in("guix", 'echo "export FROM_GUIX=$2"')
    work.stand_in("apptainer", 'printf "%s\\n" "$@"')
    blocks = {
        "conda": {"environment": HOSTILE},
        "guix": {"packages": "python"},
        "apptainer": {"image": HOSTILE, "command": "echo $FROM_GUIX", "gpus": "on"},
    }
    printed = work.output(work.submit("-t 5", "", blocks)).splitlines()
    assert printed == ["activate", HOSTILE, "exec", "--nv", HOSTILE, "echo", "python"]


def test_a_sweep_gives_each_member_its_value(work):
    job = work.submit("-t 5", 'echo "$RATE"', {"sweep": {"variable": "RATE", "values": f"0.1\r\n\r\n{HOSTILE}\r\n"}})
    assert [work.output(job, member=index) for index in "01"] == ["0.1\n", f"{HOSTILE}\n"]


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_the_example_sites_snippets_are_applied_on_every_node_and_restored(work, lab, member, ending):
    sites = [tomllib.loads((ROOT / f"examples/{name}.toml").read_text()) for name in ("university-lab", "gpu-lab")]
    snippets = [snippet for site in sites for snippet in site["clusters"][0]["composer"]["snippets"]]
    load_composer(Load(), "", lab.cluster, {"snippets": snippets})
    for name in ("cpufreq-set", "sudo", "gpu_control"):
        work.stand_in(name, 'echo "${0##*/} $*" >>"$WORK/calls-$SLURMD_NODENAME"')
    for name, body in {"nproc": "echo 1", "cpufreq-info": "echo 1 2 ondemand", "sysctl": "echo 1"}.items():
        work.stand_in(name, body)
    work.stand_in(
        "nvidia-smi",
        'echo 2505, 562; [[ $* != *loop* ]] || { trap "echo stopped; exit" TERM; while :; do sleep .2; done; }',
    )
    blocks = {
        "site-governor": {"governor": "performance"},
        "site-numa": {},
        "site-gpu-clocks": {"memory_mhz": 2505, "graphics_mhz": 875},
        "site-gpu-log": {"every": 1},
    }
    commands = "until [ $(cat gpu-* | wc -l) = 2 ]; do sleep .1; done 2>/dev/null; touch begun; wait; "
    job = work.submit("-w cn01,cn02", commands + ("exit 3" if ending == "failed" else "sleep 300"), blocks)
    if ending == "cancelled":
        eventually(lambda: "begun" in work.sh("ls"))
        cancel_job(job, member.user)
    lab.until(job, ending, "follow")

    for node in ("cn01", "cn02"):
        calls = work.sh(f"cat calls-{node}").splitlines()
        assert calls[:3] == [
            "cpufreq-set -c 0 -g performance",
            "sudo sysctl -q kernel.numa_balancing=0",
            "gpu_control 2505 875",
        ]
        assert sorted(calls[3:]) == [
            "cpufreq-set -c 0 -g ondemand",
            "gpu_control 2505 562",
            "sudo sysctl -q kernel.numa_balancing=1",
        ]
        assert work.sh(f"head -1 gpu-*-{node}.csv") == "2505, 562"
