"""Each starter, and each Slurm site's jobs sized to the sandbox, composed and submitted in the browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import edited, fill, press, settle
from tests.support import ROOT, manage

LONG = 240_000
PING_PONG = """
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int rank, size, ball = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) {
    MPI_Sendrecv_replace(&ball, 1, MPI_INT, size - 1, 0, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("%d ranks, and the ball came back as %d\\n", size, ball);
  } else if (rank == size - 1) {
    MPI_Recv(&ball, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ball++;
    MPI_Send(&ball, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
"""


@pytest.fixture
def page(visit):
    return visit("student")


def start_from(page, template):
    page.goto("/jobs/new/")
    page.get_by_text("Templates", exact=True).click()
    page.locator(".menu").get_by_text(template, exact=True).click()
    page.wait_for_url(re.compile("starter=|template="))
    page.wait_for_load_state()


def use(page, block, fields=None):
    page.locator("details").filter(has=page.get_by_label(block, exact=True)).evaluate("section => section.open = true")
    page.get_by_label(block, exact=True).check()
    fill(page, fields or {})


def edit_script(page, changes):
    settle(page)
    text = edited(page).input_value()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    fill(page, {"Script": text})


def send(page):
    press(page, "Submit job")
    expect(page.locator("#job-state, #report .error")).to_have_id("job-state")
    return page.url


def ends(page, url, state, *texts):
    page.goto(url)
    shown = page.locator("#job-state")
    expect(shown).to_have_text(re.compile(f"{state}|Failed|Rejected"), timeout=LONG)
    assert " ".join(shown.inner_text().split()) == state, page.locator("#log").inner_text()
    for text in texts:
        expect(page.locator("#log")).to_contain_text(text)


def runs_across_components(page, *texts):
    """Slurm 22.05's srun has a thread for each component, and in about one run in thirty they race.

    Either two take the same port, and the step never starts, or it hangs in the PMIx plug-in once it has finished.
    """
    for _try in range(3):
        send(page)
        expect(page.locator("#log")).to_contain_text(re.compile(f"{texts[-1]}|all ports in range"), timeout=LONG)
        if "all ports in range" not in page.locator("#log").inner_text():
            break
        again = f"/jobs/new/?job={page.url.split('/')[-2]}"
        stop(page)
        page.goto(again)
    for text in texts:
        expect(page.locator("#log")).to_contain_text(text)
    stop(page)


def stop(page):
    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    assert page.request.post(f"{page.url}cancel/", form={"csrfmiddlewaretoken": token}).ok


def test_every_starter_runs_and_results_are_rescued_from_a_job_that_times_out(page, demo):
    # The two slow ones go first, and run while the others do.
    start_from(page, "Serial job")
    demo.sandbox.run("student", "bash", "-c", "mkdir -p slow; echo seed >slow/input")
    fill(page, {"Folder": "~/slow", "Time limit": "1m", "Nodes": "2"})
    on_each_node = "cd ../../$SLURMD_NODENAME/job-$SLURM_JOB_ID; cp input result-$SLURM_NODEID"
    edit_script(page, {"# Your commands": f"srun bash -c '{on_each_node}'; sleep 600\n#"})
    use(
        page,
        "Work in scratch",
        {"Copy in": "input", "Copy back": "result-*", "Also copy back this many seconds before the time limit": "20"},
    )
    staged = send(page)

    start_from(page, "Long training")
    fill(page, {"Time limit": "6m"})
    edit_script(page, {"USR1@300": "USR1@350", "STEPS=5": "STEPS=9999", "MAX_RESTARTS=5": "MAX_RESTARTS=1"})
    bounded = send(page)

    expected = {
        "Serial job": [re.compile(r"Hello from \w+ on cn0")],
        "OpenMP": ["Thread 0 of 4", "Thread 3 of 4"],
        "MPI": ["the ranks add up to 6", re.compile(r"of 4 on (cn\d+);.*of 4 on (?!\1)", re.DOTALL)],
        "GPU": [re.compile(r"GPUs for this job: \d")],
        "Job array": ["Working on input-1 of 4"],
        "Long training": ["Finished 5 steps"],
    }
    urls = {}
    for starter in expected:
        start_from(page, starter)
        urls[starter] = send(page)
    for starter, texts in expected.items():
        ends(page, urls[starter], "Completed", *texts)
    start_from(page, "Heterogeneous job")
    runs_across_components(page, re.compile(r"2 cn0\d\s+1 gpu0\d"), "First component on cn", "Second component on gpu")

    ends(page, staged, "Timed out")
    assert demo.sandbox.run("student", "cat", "slow/result-0", "slow/result-1").stdout == "seed\nseed\n"
    ends(
        page,
        bounded,
        "Failed exit 99",
        re.compile(r"Saved step ([1-9]\d*)\n.*Starting at step \1\n", re.DOTALL),
        "after 1 restarts",
    )


@pytest.fixture
def site(demo, page, tmp_path):
    """Loads an example's composer table onto the sandbox, and makes that site's partitions of its nodes."""
    made = []

    def scontrol(*words):
        assert demo.sandbox.run(demo.sandbox.layout.owner, "scontrol", *words).returncode == 0

    def load(name, **partitions):
        text = (ROOT / f"examples/{name}.toml").read_text()
        table = text[re.search(r"(?m)^.*clusters.composer", text).start() :]
        (tmp_path / "site.toml").write_text(f'[[clusters]]\nslug = "sandbox"\n{table}')
        assert manage(demo.data_dir, "load_site", tmp_path / "site.toml", **demo.settings).returncode == 0
        for partition, nodes in partitions.items():
            made.append(partition)
            scontrol("create", f"partition={partition}", *([f"nodes={nodes}"] if nodes else []))
        page.goto("/partitions/")
        expect(page.get_by_role("heading", name=made[-1])).to_be_visible()

    load.scontrol = scontrol
    assert demo.sandbox.run("student", "mpicc", "-x", "c", "-o", "ping-pong", "-", stdin=PING_PONG).returncode == 0
    yield load
    for partition in made:
        demo.sandbox.run(demo.sandbox.layout.owner, "scontrol", "delete", f"partition={partition}")
    (tmp_path / "site.toml").write_text('[[clusters]]\nslug = "sandbox"\ncomposer = { sizes = [], templates = [] }')
    manage(demo.data_dir, "load_site", tmp_path / "site.toml", **demo.settings)


def test_the_university_laboratorys_jobs(page, site):
    site("university-lab", draco="cn01,cn03", hype="gpu01", turing="gpu02")
    start_from(page, "MPI on draco")
    press(page, "Request the maximum")
    fill(page, {"Tasks": "4"})
    use(page, "MPI program", {"Program and arguments": "./ping-pong"})
    page.get_by_label("MPI launcher").select_option("mpirun")
    ends(page, send(page), "Completed", "4 ranks, and the ball came back as 1")

    # As in its guide, the heterogeneous job has no #! line.
    start_from(page, "Three kinds of machine")
    edit_script(page, {"#!/bin/bash\n": "", 'echo "hype': 'uniq -c "$MACHINEFILE"\necho "hype'})
    press(page, "Add it as the first line")
    for component, tasks in enumerate("213", 1):
        press(page, f"Component {component}")
        settle(page)
        fill(page, {"Nodes": "1", "Tasks per node": tasks})
    use(page, "Machine file")
    use(page, "MPI program", {"Program and arguments": "./ping-pong"})
    runs_across_components(page, re.compile(r"2 gpu01\s+1 cn0\d\s+3 gpu02"), "hype: gpu01, draco: cn0", "6 ranks")


def test_the_gpu_laboratorys_named_size(page, site):
    site("gpu-lab", **{"dgx-a100": "gpu01"})
    start_from(page, "Training on one A100")
    expect(page.locator(".size:has(:checked)")).to_contain_text(re.compile(r"dgx-a100_1.*a100 80 GB", re.DOTALL))
    expect(page.get_by_role("radio", name="t4_1")).to_have_count(0)
    fill(page, {"Memory per node": "8G"})
    ends(page, send(page), "Completed", re.compile(r"GPUs \d, with 16 cores"))


def test_the_power_saving_clusters_job(page, site):
    site("power-saving-cloud", p2="cn01,cn03")
    start_from(page, "Four tasks on p2")
    ends(page, send(page), "Completed", "Task 0 on cn0", "Task 3 on cn0")
    expect(page.locator("#output")).to_contain_text(re.compile(r"slurm-\d+\.out"))


@pytest.fixture
def limits_not_enforced(demo):
    """Slurm's default, under which a partition with no nodes queues jobs."""

    def configure(value):
        program = f"sed -i 's/^EnforcePartLimits=.*/EnforcePartLimits={value}/' $SLURM_CONF; scontrol reconfigure"
        assert demo.sandbox.run(demo.sandbox.layout.owner, "bash", "-c", program).returncode == 0

    configure("NO")
    yield
    configure("ALL")


def test_the_autoscaling_clusters_job_waits_for_nodes_that_a_dry_run_does_not_find(limits_not_enforced, page, site):
    site("autoscaling-cloud", compute=None)
    site.scontrol("update", "node=cn01,cn03", "AvailableFeatures=hpc-default", "ActiveFeatures=hpc-default")
    start_from(page, "MPI on two new nodes")
    use(page, "MPI program", {"Program and arguments": "./ping-pong"})
    press(page, "Check with the scheduler")
    expect(page.locator("#report")).to_contain_text("they are created for pending jobs")
    url = send(page)
    expect(page.locator("#job-state")).to_have_text("Pending")

    site.scontrol("update", "partition=compute", "nodes=cn01,cn03")
    ends(page, url, "Completed", "2 ranks, and the ball came back as 1")
    expect(page.locator("#output")).to_contain_text(re.compile(r"sample\.o\d+"))
