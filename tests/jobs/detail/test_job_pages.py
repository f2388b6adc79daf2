import re
import shlex
import subprocess
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock
from urllib.parse import unquote_plus

import pytest
from django.core.exceptions import PermissionDenied

from clusters.models import Cluster
from interactive import tunnels
from jobs.composer import next_run
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.sizes import refresh_proposals
from jobs.detail.output import Chunk, output_source, shown_source
from jobs.detail.wait_reasons import explain
from jobs.models import Job, JobSettings
from jobs.submission.services import submit_job
from tests.support import ROOT

SCRIPT = "#!/bin/bash\n#SBATCH -t 8:00:00 -c 4 --mem-per-cpu=2G\n"


@pytest.fixture
def client(login, as_user):
    return as_user(login.user)


@pytest.mark.parametrize(
    ("state", "how", "asked"),
    [
        ("timeout", "more", (16 * 3600, 4, None)),
        ("out_of_memory", "more", (8 * 3600, 4, 16384)),
        ("completed", "fitted", (5400, 2, 1280)),
    ],
)
def test_the_next_step_is_offered_and_filled_in(client, make_job, state, how, asked):
    used = {"cpu_seconds": 4000, "peak_memory_mib": 1000, "is_measured": True}
    job = make_job(SCRIPT, state=state, time_limit=8 * 3600, memory_mib=8192, **used)
    link = re.search(rf'href="([^"]*with={how})"', client.get(job.get_absolute_url()).text)[1]
    editor = client.get(link.replace("&amp;", "&")).context["editor"]
    first = editor.reading.components[0]
    assert ((first.time_seconds, first.cpus_per_task, first.memory_mib), editor.problems()) == (asked, [])


def test_a_job_that_is_over_a_limit_by_itself_is_told_so(client, login, make_job):
    login.cluster.partitions.update(limits=[{"scope": "user", "amount": "gpus", "value": 1, "user": "", "source": ""}])
    job = make_job(state="pending", started_at=None, ended_at=None, gpus=2, reason="Not Running: Insufficient amount")
    assert "never start: by itself it is over the limit of 1 GPU" in client.get(job.get_absolute_url()).text


def test_history_is_searched(client, login, make_job, api):
    make_job(name="fold-A", state="timeout")
    make_job(name="fold-B")
    make_job(name="other", state="failed")
    assert [job.name for job in client.get("/jobs/?q=FOLD&state=failed").context["page"]] == ["fold-A"]
    assert api(login.user).get("/api/v1/jobs/?q=fold").json()["count"] == 2


@pytest.mark.parametrize(
    ("asked", "names", "words"),
    [
        ("1", "4 3", ">1 to 2<"),
        ("2", "2 1", ">3 to 4<"),
        ("3", "0", ">5 to 5 of 5<"),
        ("99", "0", ">5 to 5 of 5<"),
        *((odd, "4 3", ">1 to 2<") for odd in ("", "0", "-1", "x", "²", "9" * 30)),
    ],
)
def test_a_search_gives_its_total_only_once_it_has_reached_the_end(client, make_job, monkeypatch, asked, names, words):
    monkeypatch.setattr("jobs.views.jobs.PAGE_SIZE", 2)
    for number in range(5):
        make_job(name=f"fold-{number}")
        make_job(name="other")
    response = client.get("/jobs/", {"q": "fold", "page": asked})
    assert [job.name[-1] for job in response.context["page"]] == names.split()
    assert (words in response.text, ">Next<" in response.text) == (True, names != "0")


def test_the_ticked_jobs_or_all_ones_own_are_cancelled(client, people, make_job):
    mine, also_mine, theirs = (
        make_job(state="running", user=user) for user in (people.student, people.student, people.teammate)
    )
    asked = Job.objects.exclude(cancel_requested_at=None)
    client.post("/jobs/cancel/", {"job": [mine.pk, theirs.pk, "x"]})
    assert set(asked.all()) == {mine}
    client.post("/jobs/cancel/", {"all": ""})
    assert set(asked.all()) == {mine, also_mine}


def test_an_endless_progress_bar_is_not_read_from_its_start_each_time():
    data = b"a\n" + b"\r50%" * 5000
    assert Chunk("", data).as_on_a_terminal == {"text": "a\n", "line": "50%", "next": len(data) - 4}


def test_a_reservation_is_made_in_the_size_chosen_within_the_sites_caps(client, login):
    refresh_proposals(login.cluster)
    JobSettings.objects.create(
        cluster=login.cluster, session_minutes=120, sessions_per_person=1, session_notes="Rather not"
    )

    def reserve(time):
        key = client.get("/interactive/").context["form"]["key"].value()
        return client.post("/interactive/", {"size": "gpu_2", "time_seconds": time, "program": "shell", "key": key})

    assert "at most 2 h" in reserve("3h").text
    job = Job.objects.get(pk=reserve("2h").url.split("/")[-2])
    assert (job.is_session, job.partition, "gpu:a100:2" in job.submission.script) == (True, "gpu", True)
    assert all(words in reserve("1h").text for words in ("End one first", "Rather not"))
    with pytest.raises(PermissionDenied):
        submit_job(login.user, login.cluster, job.submission.script)


def test_on_pbs_the_qsub_line_is_given(client, login):
    Cluster.objects.update(scheduler="pbs")
    login.cluster.sizes.create(name="one", partition="gpu", gpus=1, cpus=5, memory_mib=1024)
    data = {"size": "one", "time_seconds": "90m", "program": "shell", "key": "0" * 32}
    shown = client.post("/interactive/", data).context
    assert shown["command"] == "qsub -I -q gpu -l select=1:ngpus=1:ncpus=5:mem=1gb,walltime=01:30:00"
    assert not Job.objects.exists()


@pytest.mark.parametrize("text", ["-oProxyCommand=x 1 /", 'n 1 //example.org"', "n 1 @example.org", "n; rm 1 /"])
def test_a_sessions_file_cannot_lead_elsewhere(text):
    assert not tunnels.ADDRESS.fullmatch(text)


@pytest.fixture
def monitored(login, web_server, make_job):
    """The answer is a real Prometheus's, to the portal's query on GPU use. It has the first 20 minutes of 4 hours."""
    grafana = "https://grafana.example.org/d/n?var-node=$node&from=$start"
    JobSettings.objects.create(cluster=login.cluster, prometheus_url=web_server.url, grafana_url=grafana)
    web_server.body = (ROOT / "tests/recordings/prometheus_query_range.json").read_bytes()
    first = float(re.search(rb"\[\[(\d+)", web_server.body)[1])
    start = datetime.fromtimestamp(first, UTC)
    return make_job(node_list="gpu[01-02]", started_at=start, ended_at=start + timedelta(hours=4))


def test_charts_are_of_the_jobs_nodes_and_time(client, monitored, web_server):
    shown = client.get(f"/jobs/{monitored.pk}/charts/").context
    chart = shown["charts"][1]
    assert [series.label for series in chart.series] == ["gpu01, gpu 0", "gpu01, gpu 1"]
    assert (chart.times[0], chart.times[-1]) == (monitored.started_at, monitored.ended_at)
    assert chart.series[0].values[:2] == [60, 79.8]
    assert all('instance=~"(gpu01|gpu02)' in unquote_plus(path) for path, _body in web_server.requests)
    assert shown["grafana"].endswith(f"var-node=gpu01&from={int(monitored.started_at.timestamp())}000")


def test_what_monitoring_missed_is_a_gap_and_not_zero(client, monitored, web_server):
    web_server.body = web_server.body.replace(b'[1798272540,"79.8"],', b"").replace(b'"94.1"', b'"NaN"')
    values = client.get(f"/jobs/{monitored.pk}/charts/").context["charts"][1].series[0].values
    assert values[:5] == [60, None, 92.6, None, 83.6]
    assert set(values[11:]) == {None}


def test_a_job_loads_the_charts_script_only_with_a_chart(client, monitored, web_server):
    assert "chart.js" not in client.get(f"/jobs/{monitored.pk}/").text
    assert "chart.js" in client.get(f"/jobs/{monitored.pk}/charts/").text
    web_server.body = b'{"data": {"result": []}}'
    assert "chart.js" not in client.get(f"/jobs/{monitored.pk}/charts/").text


@pytest.mark.parametrize(
    ("status", "body"),
    [(500, b""), (200, b"<html>"), (200, b'{"data": 1}'), (200, b'{"data": {"result": [{"metric": 1}]}}')],
)
def test_monitoring_that_fails_says_so(client, monitored, web_server, status, body):
    web_server.status, web_server.body = status, body
    assert "no usable answer" in client.get(f"/jobs/{monitored.pk}/charts/").text


@pytest.mark.parametrize("code", [b"\x1b(B\x1b[m", b"\x1b]0;title\x07", b"\x1b]8;;http://a/\x1b\\", b"\x1b7"])
def test_a_terminals_other_codes_are_dropped_too(code):
    assert Chunk("", b"a" + code + b"b\n").as_on_a_terminal["text"] == "ab\n"


def test_a_long_line_is_not_settled_in_the_middle_of_a_character():
    data = "€".encode() * 4000
    first = Chunk("", data[:-1]).as_on_a_terminal
    assert first["text"] + Chunk("", data[first["next"] :] + b"\n").as_on_a_terminal["text"] == "€" * 4000 + "\n"


def test_a_fitted_time_stays_within_the_partitions_limit(login, make_job):
    now, composer = datetime.now(UTC), Composer(ComposerContext(login))
    job = make_job(SCRIPT, started_at=now - timedelta(hours=20), ended_at=now)
    script = next_run.adjusted(composer, SCRIPT, job, next_run.FITTED)
    assert composer.context.read(script).components[0].time_seconds == 86400


@pytest.mark.parametrize("word", ["select=1:vnode=cn[0]", "a $b", "plain"])
def test_the_line_for_ones_own_computer_arrives_as_it_was(login, word):
    line = 'ssh() { printf %s "${@: -1}"; }; ' + tunnels.on_login_node(login, ["qsub", word])
    remote = subprocess.run(["bash", "-c", line], capture_output=True, text=True, check=True).stdout
    assert shlex.split(shlex.split(remote)[2]) == ["qsub", word]


def test_the_list_takes_ten_queries_however_many_clusters(client, login, api, django_assert_max_num_queries):
    for number in range(8):
        Cluster.objects.create(slug=f"c{number}", name="C").logins.create(user=login.user, name="student")
    for reader, path in [(client, "/jobs/"), (api(login.user), "/api/v1/nodes/")]:
        with django_assert_max_num_queries(10):
            assert reader.get(path).status_code == 200


@pytest.mark.parametrize(
    ("source", "job_state", "member", "found"),
    [
        (output_source, "running", "", "2"),
        (shown_source, "running", "", "11"),
        (shown_source, "failed", "", "9"),
        (shown_source, "running", "10", "10"),
    ],
)
def test_an_array_opens_on_the_telling_task_and_loads_no_other(make_job, monkeypatch, source, job_state, member, found):
    job = make_job(state=job_state)
    login = job.login
    for index, state in {"11": "running", "10": "failed", "9": "timeout", "2": "completed"}.items():
        job.children.create(cluster=job.cluster, login=login, kind="task", member=index, state=state)
    monkeypatch.setattr(Job, "from_db", load := Mock(wraps=Job.from_db))
    assert (source(job, member).member, load.call_count) == (found, 1)


@pytest.mark.parametrize(
    ("field", "answer"), [("none", "Select the jobs"), ("job", "ended already"), ("all", "None of")]
)
def test_cancelling_nothing_says_why_and_keeps_the_filters(client, make_job, field, answer):
    response = client.post("/jobs/cancel/?q=fold&sort=name", {field: make_job().pk}, follow=True)
    assert response.redirect_chain == [("/jobs/?q=fold&sort=name", 302)]
    assert (answer in response.text, "0 jobs" in response.text) == (True, False)


def test_a_job_that_waits_for_one_model_of_gpu_is_not_told_of_anothers_end(login, make_job):
    job = make_job("#!/bin/bash\n", state="pending", reason="Resources", partition="gpu", gpus=1, scheduler_id="9")
    login.cluster.queue.all().delete()
    for number, state, model in [
        (1, "running", "t4"),
        (2, "running", "a100"),
        (3, "running", ""),
        (9, "pending", "a100"),
    ]:
        ids = {"scheduler_id": number, "job_id": number, "number": number}
        login.cluster.queue.create(state=state, partition="gpu", nodes=1, cpus=1, gpus=1, gpu_type=model, **ids)
    assert [entry.number for entry in explain(job).jobs] == [2, 3]
