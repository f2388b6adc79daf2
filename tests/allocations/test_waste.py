import csv
import io
import re
import shutil
import subprocess
import time

import pytest

from allocations.ledger.gpu_use import measure_gpus
from allocations.models import Ledger, Run
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.editor import DraftEditor
from jobs.models import Draft, JobSettings
from tests.fixtures.ports import free_port
from tests.ledger import HOUR, enter, record, total
from tests.support import eventually, listens, missing


@pytest.fixture
def wasted(login, cluster):
    enter(
        cluster,
        record(cpus=8, cpu_seconds=2 * HOUR, memory_mib=8192, peak_memory_mib=1024, time_limit=10 * HOUR),
        record(cpus=8, gpus=1),
        record(owner="teammate", cpus=2, cpu_seconds=9 * HOUR, gpus=2, gpu_percent=25, partition="astro"),
        record(owner="stranger", cpus=64, gpus=None, node_list="gpu01"),
    )


def test_waste_is_ranked_by_the_hours_lost_and_unknown_is_never_zero(wasted, people, api, as_user):
    student, teammate, stranger = api(people.admin).get("/api/v1/waste/").json()["results"]
    assert student["group"].endswith("(student)")
    figures = ("idle_core_hours", "cpu_percent", "unused_gib_hours", "time_percent", "measured_percent", "gpu_percent")
    assert [student[name] for name in figures] == [6, 25, 7, 10, 50, None]
    assert (teammate["idle_core_hours"], teammate["idle_gpu_hours"], teammate["memory_percent"]) == (0, 1.5, None)
    assert {stranger[name] for name in figures if name != "measured_percent"} == {None}

    admin = as_user(people.admin)
    assert admin.get("/usage/waste/?sort=-gpus").context["rows"][0].group.endswith("(teammate)")
    *_others, last = csv.reader(io.StringIO(admin.get("/usage/waste/?csv").getvalue().decode("utf-8-sig")))
    assert last[:3] == ["stranger", "", ""]
    assert admin.get("/usage/waste/?q=stranger").text.count(">unknown<") == 8


def test_the_list_of_runs_shows_the_hours_that_it_is_sorted_by(wasted, cluster, people, as_user):
    enter(cluster, record(seconds=60, cpus=1, cpu_seconds=30))

    def figures(sort, pattern):
        return re.findall(pattern, as_user(people.admin).get("/usage/jobs/", {"sort": sort}).text)

    assert figures("-held", r'>([^>]+) <span class="muted beneath">on ') == ["64.0", "8.0", "8.0", "2.0", "&lt; 0.1"]
    idle = figures("-idle", r'>([^>]+) <span class="muted beneath">(\d+)% used')
    assert idle[:3] == [("6.0", "25"), ("&lt; 0.1", "50"), ("0", "100")]


@pytest.mark.parametrize(
    ("who", "seen"), [("student", 1), ("professor", 2), ("coordinator", 1), ("other_professor", 0)]
)
def test_waste_is_for_staff_and_a_groups_own_people(wasted, people, api, who, seen):
    assert api(getattr(people, who)).get("/api/v1/waste/").json()["count"] == seen


SCRIPT = (
    "#!/bin/bash\n#SBATCH --job-name=fit\n#SBATCH --cpus-per-task=8\n#SBATCH --mem=16G\n#SBATCH --time=10:00:00\ntrue\n"
)


def fit(minutes=30, **fields):
    used = {"cpu_seconds": minutes * 60, "peak_memory_mib": 1000, "memory_mib": 16384}
    return record(seconds=minutes * 60, **{"name": "fit", "cpus": 8} | used | fields)


def advice(login, script=SCRIPT):
    editor = DraftEditor(Composer(ComposerContext(login)), Draft(user=login.user, cluster=login.cluster, script=script))
    return editor, [problem["key"] for problem in editor.problems() if problem["key"].startswith("oversized")]


def test_the_composer_offers_what_the_largest_earlier_run_needed(login):
    enter(login.cluster, fit(), fit(40))
    assert advice(login)[1] == [], "Two runs say too little."
    enter(login.cluster, fit(peak_memory_mib=3000), fit(1, state="failed"), fit(500, owner="teammate"))
    editor, [key] = advice(login)
    editor.act("fix", key, {}, None)
    asked = editor.reading.components[0]
    assert (asked.time_seconds, asked.memory_mib, asked.cpus_per_task) == (HOUR, 3840, 2)
    assert advice(login, editor.text)[1] == []


@pytest.mark.parametrize("state", ["timeout", "out_of_memory", "requeued"])
def test_no_smaller_size_is_offered_after_a_run_that_was_cut_short(login, state):
    enter(login.cluster, fit(), fit(), fit(), fit(state=state))
    assert advice(login)[1] == []


def test_a_jobs_page_covers_its_heavier_earlier_runs(login, make_job, as_user):
    used = {"cpu_seconds": HOUR, "peak_memory_mib": 1000, "memory_mib": 16384, "is_measured": True}
    job = make_job(SCRIPT, name="fit", cpus=8, time_limit=10 * HOUR, **used)
    enter(login.cluster, fit(60), fit(120, peak_memory_mib=4096))
    client = as_user(login.user)
    page = client.get(job.get_absolute_url()).text
    assert ("5 GiB, 3 h should do" in page, "2 recent runs" in page) == (True, True)
    script = client.get(f"/jobs/new/?cluster=lab&job={job.pk}&with=fitted").context["editor"].text
    assert re.search(r"--time=0?3:00:00", script)


@pytest.fixture
def prometheus(tmp_path, web_server):
    """A real one, which scrapes a stand-in for dcgm-exporter."""
    if not shutil.which("prometheus"):
        missing("needs Prometheus")
    gauges = [("0", ',hpc_job="70"', 20), ("1", ',hpc_job="70"', 40), ("2", "", 100), ("3", "", 0)]
    web_server.body = "".join(f'DCGM_FI_DEV_GPU_UTIL{{gpu="{n}"{job}}} {busy}\n' for n, job, busy in gauges).encode()
    target = {"targets": [web_server.url.removeprefix("http://")], "labels": {"instance": "gpu01:9400"}}
    scraping = {"job_name": "dcgm", "scrape_interval": "500ms", "static_configs": [target]}
    (tmp_path / "prometheus.yml").write_text(str({"scrape_configs": [scraping]}))
    port = free_port()
    argv = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen(
        [*argv, f"--web.listen-address=127.0.0.1:{port}"], cwd=tmp_path, stderr=subprocess.DEVNULL
    ) as server:
        try:
            eventually(lambda: listens(port) and len(web_server.requests) > 1, 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.mark.slow
def test_prometheus_tells_of_a_runs_own_gpus_or_of_nodes_that_it_had_to_itself(cluster, prometheus):
    JobSettings.objects.create(cluster=cluster, prometheus_url=prometheus)
    cluster.nodes.filter(name="gpu01").update(gpus={"a100": 4})
    on_gpus = {"started": int(time.time()) + 1 - HOUR, "node_list": "gpu01"}
    runs = {"70": 2, "71": 4, "72": 1}
    enter(cluster, *(record(scheduler_id=job, raw_id=job, gpus=gpus, **on_gpus) for job, gpus in runs.items()))
    Ledger.objects.update(read_until=int(time.time()) + 99)
    for _again in range(2):
        measure_gpus(cluster)
    assert dict(Run.objects.values_list("scheduler_id", "gpu_percent")) == {"70": 30, "71": 40, "72": None}
    assert (total("gpus_measured"), total("gpus_used")) == (6 * HOUR, round(2.2 * HOUR))
