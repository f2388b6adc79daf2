import json
import logging
import subprocess
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from accounts.auth import passwords, tokens
from accounts.models import Mail
from accounts.models.renewal import renewal_path
from clusters.encryption import decrypt
from clusters.setup.diagnosis import Finding, Level
from clusters.snapshot import poll
from jobs.models import Job
from portal import tasks
from portal.data_dir import new_secret
from portal.logs import JsonFormatter
from portal.ops import doctor, retention
from tests.fixtures.ports import free_port
from tests.support import ROOT, eventually, listens, manage, report, snapshot_of

pytestmark = pytest.mark.slow


def test_the_portal_is_ready_only_while_its_pulse_beats(client, db):
    assert [client.get(f"/health/{name}/").status_code for name in ("live", "ready")] == [200, 503]
    tasks.pulse()
    assert client.get("/health/ready/").json() == {"database": True, "background": True}


def test_metrics_need_their_token_and_give_the_cluster_and_the_outbox(settings, client, cluster):
    settings.PORTAL_METRICS_TOKEN, now = "sample", timezone.now()
    cluster.nodes.filter(name="gpu01").update(gpus_used={"a100": 1}, state="mixed")
    cluster.routines.create(name="poll", succeeded_at=now - timedelta(seconds=500))
    submitted_at = now - timedelta(seconds=1000)
    queue = [
        report("1", partition="gpu", submitted_at=submitted_at, started_at=now - timedelta(seconds=600)),
        report("2_[1-7]", "pending", partition="gpu", submitted_at=submitted_at),
        report("3", "held", submitted_at=now - timedelta(days=1)),
    ]
    poll.store(cluster, queue, *snapshot_of(cluster))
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
    given = "smtp://me:hunter2@mail redis://:hunter2@cache /lab?token=hunter2 smtp://me@example.org:a@hunter2@mail"
    text = " ".join([*links, *secrets, given, "client_secret=hunter2&access_token=hunter2 Bearer hunter2"])
    record = logging.LogRecord("portal", logging.ERROR, "", 0, "%s", (text,), (OSError, OSError(text), None))
    line = JsonFormatter().format(record)
    assert json.loads(line).keys() == {"time", "level", "logger", "message", "traceback"}
    assert not any(
        secret in line for secret in ("hunter2", *(link[-20:] for link in links), *(s[40:46] for s in secrets))
    )


def test_old_rows_go_and_whatever_is_unfinished_stays(login):
    long_ago = timezone.now() - timedelta(days=731)
    rows = {
        "old": ("completed", long_ago),
        "recent": ("failed", timezone.now()),
        "running": ("running", None),
    }
    for name, (state, ended_at) in rows.items():
        job = login.jobs.create(cluster=login.cluster, name=name, state=state, created_at=long_ago, ended_at=ended_at)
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
    assert f"FAILED  Database: It is empty. The data directory is {tmp_path}" in manage(tmp_path, "doctor").stdout
    manage(tmp_path, "migrate")
    done = manage(tmp_path, "doctor", EMAIL_URL=f"smtp://127.0.0.1:{closed_port}", PORTAL_SITENAME="x")
    assert done.returncode == 1
    for words in (
        "FAILED  Redis",
        "cluster-portal serve",
        "FAILED  Mail",
        f"(127.0.0.1:{closed_port})",
        "could not be reached. Check that it runs, and check EMAIL_URL",
        "add_admin",
        "Did you mean PORTAL_SITE_NAME",
    ):
        assert words in done.stdout


def test_doctor_names_a_wrong_key_and_an_unknown_login(cluster, settings, monkeypatch, capsys):
    settings.PORTAL_ENCRYPTION_KEY = new_secret(32)
    monkeypatch.setattr(doctor, "_background", lambda: [Finding(Level.WARNING, "Login shell", "\x1b[2J\nHello")])
    with pytest.raises(CommandError, match="3 of the checks"):
        call_command("doctor", "--login=nobody")
    printed = capsys.readouterr().out
    assert all(
        words in printed for words in ("FAILED  Encryption key", "FAILED  Login", "FAILED  Gateway", r"\x1b[2J Hello")
    )


def test_nginx_logs_no_mailed_link_while_the_portal_is_down(tmp_path, closed_port):
    site, port = (ROOT / "deploy/nginx.conf").read_text(), free_port()
    for theirs, ours in {
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443 ssl": f"listen 127.0.0.1:{port}",
        "ssl_certificate": "# ",
        "127.0.0.1:8000": f"127.0.0.1:{closed_port}",
        "/var/log/nginx": tmp_path,
    }.items():
        site = site.replace(theirs, str(ours))
    head = f"daemon off; pid {tmp_path}/pid; error_log {tmp_path}/error.log; events {{}}"
    (tmp_path / "conf").write_text(f"{head} http {{ {site} }}")
    with subprocess.Popen(["/usr/sbin/nginx", "-e", "stderr", "-c", tmp_path / "conf"]) as nginx:
        try:
            eventually(lambda: listens(port))
            with closing(HTTPConnection("127.0.0.1", port)) as web:
                web.request("GET", "/password/MQ/hunter2/", headers={"Referer": "https://portal/claim/hunter2/"})
                assert web.getresponse().status == 502
        finally:
            nginx.terminate()
    logged = "".join(file.read_text() for file in tmp_path.glob("*.log"))
    assert ("/password/ 502" in logged, "hunter2" in logged) == (True, False)


def test_systemd_accepts_the_units(tmp_path):
    for unit in (ROOT / "deploy/systemd").iterdir():
        (tmp_path / unit.name).write_text(
            unit.read_text().replace("/var/lib/cluster-portal/env/bin/cluster-portal", "/bin/true")
        )
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (done.returncode, "cluster-portal" in done.stdout + done.stderr) == (0, False)


def test_a_wrong_encryption_key_is_named_on_the_connection_page(cluster, people, as_user, settings):
    settings.PORTAL_ENCRYPTION_KEY = "a" * 42 + "A="
    page = as_user(people.admin).get(reverse("cluster-connection", args=[cluster.slug]))
    assert "another PORTAL_ENCRYPTION_KEY" in page.text
