import json
import logging
import subprocess
from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from accounts import passwords, tokens
from accounts.models import Mail
from accounts.models.renewal import renewal_path
from clusters.encryption import decrypt
from jobs.models import Job
from portal import retention, tasks
from portal.logs import JsonFormatter
from tests.support import ROOT, manage


def test_the_portal_is_ready_only_while_its_pulse_beats(client, db):
    assert [client.get(f"/health/{name}/").status_code for name in ("live", "ready")] == [200, 503]
    tasks.pulse()
    assert client.get("/health/ready/").json() == {"database": True, "background": True}


def test_metrics_need_their_token_and_give_the_cluster_and_the_outbox(settings, client, cluster):
    settings.PORTAL_METRICS_TOKEN, now = "sample", timezone.now()
    cluster.nodes.filter(name="gpu01").update(gpus_used={"a100": 1}, state="mixed")
    cluster.routines.create(name="poll", succeeded_at=now - timedelta(seconds=500))
    cluster.queue_counts = {"places": {"gpu": [1, 7]}}
    cluster.save()
    for state, started_at in {"pending": None, "running": now - timedelta(seconds=600)}.items():
        cluster.queue.create(
            number=1,
            state=state,
            nodes=1,
            cpus=1,
            gpus=0,
            submitted_at=now - timedelta(seconds=1000),
            started_at=started_at,
        )
    Mail.objects.create()
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401

    families = text_string_to_metric_families(client.get("/metrics", headers={"Authorization": "Bearer sample"}).text)
    found = {
        (s.name.removeprefix("cluster_portal_"), *s.labels.values()): s.value
        for family in families
        for s in family.samples
    }
    assert (
        found["gpus_free", "lab", "a100"],
        found["queue_jobs", "lab", "gpu", "waiting"],
        found["outbox_mails",],
    ) == (3, 7, 1)
    ages = [found[f"{name}_seconds", "lab"] // 100 for name in ("sync_age", "oldest_wait", "mean_wait")]
    assert ages == [5, 10, 4]


def test_a_log_line_is_json_with_no_secret_in_it(application, people, cluster):
    links = [application.applicant_path, renewal_path(people.student), passwords.password_path(people.student)]
    secrets = [tokens.create_token(people.student, "x"), cluster.encrypted_ca_key, decrypt(cluster.encrypted_ca_key)]
    text = " ".join([*links, *secrets, "smtp://me:hunter2@mail redis://:hunter2@cache /lab?token=hunter2"])
    record = logging.LogRecord("portal", logging.ERROR, "", 0, "%s", (text,), (OSError, OSError(text), None))
    line = JsonFormatter().format(record)
    assert json.loads(line).keys() == {"time", "level", "logger", "message", "traceback"}
    assert not any(
        secret in line for secret in ("hunter2", *(link[-20:] for link in links), *(s[40:46] for s in secrets))
    )


def test_old_rows_go_and_whatever_is_unfinished_stays(login):
    long_ago = timezone.now() - timedelta(days=731)
    rows = {
        "old": ("completed", long_ago, True),
        "uncounted": ("failed", long_ago, False),
        "recent": ("failed", timezone.now(), True),
        "running": ("running", None, True),
    }
    for name, (state, ended_at, is_counted) in rows.items():
        job = login.jobs.create(
            cluster=login.cluster, name=name, state=state, created_at=long_ago, ended_at=ended_at, is_counted=is_counted
        )
        job.children.create(cluster=login.cluster, login=login, name=name)
    Mail.objects.bulk_create(
        [Mail(subject="sent", created_at=long_ago, due_at=None), Mail(subject="due", created_at=long_ago)]
    )
    retention.forget_old_rows()
    assert (set(Job.objects.values_list("name", flat=True)), Mail.objects.get().subject) == (
        rows.keys() - {"old"},
        "due",
    )


def test_doctor_says_what_to_do_about_a_portal_that_is_not_running(tmp_path, closed_port):
    assert "FAILED  Database: It lacks migrations" in manage(tmp_path, "doctor").stdout
    manage(tmp_path, "migrate")
    done = manage(tmp_path, "doctor", EMAIL_URL=f"smtp://127.0.0.1:{closed_port}", PORTAL_SITENAME="x")
    assert done.returncode == 1
    for words in (
        "FAILED  Redis",
        "cluster-portal serve",
        "FAILED  Mail",
        "Check EMAIL_URL",
        "add_admin",
        "Did you mean PORTAL_SITE_NAME",
    ):
        assert words in done.stdout


def test_systemd_accepts_the_units(tmp_path):
    for unit in (ROOT / "deploy/systemd").iterdir():
        (tmp_path / unit.name).write_text(
            unit.read_text().replace("/var/lib/cluster-portal/env/bin/cluster-portal", "/bin/true")
        )
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (done.returncode, "cluster-portal" in done.stdout + done.stderr) == (0, False)
