import contextlib
import json
from ipaddress import ip_address
from pathlib import Path
from urllib.request import Request, urlopen

import psutil
import pytest

from tests.support import ROOT, eventually, manage


def api(demo, path, **body):
    headers = {"Authorization": f"Bearer {demo.people['student']['token']}", "Content-Type": "application/json"}
    return json.load(
        urlopen(Request(f"{demo.url}/api/v1/{path}", json.dumps(body).encode() if body else None, headers))
    )


def processes_of(demo):
    """By their environment or command line, not by the demo's own bookkeeping."""
    marks, found = (str(demo.data_dir), str(demo.sandbox.layout.root)), []
    for process in psutil.process_iter(["cmdline", "environ", "status"]):
        text = f"{process.info['cmdline']} {process.info['environ']}"
        if any(mark in text for mark in marks) and process.info["status"] != "zombie":
            found.append(process)
    return found + psutil.Process(demo.process.pid).children(recursive=True)


def test_everything_listens_on_loopback_and_secrets_are_private(demo):
    addresses = set()
    for process in processes_of(demo):
        with contextlib.suppress(psutil.Error):
            addresses |= {c.laddr for c in process.net_connections() if c.status == "LISTEN"}

    assert len(addresses) >= 12
    assert all(ip_address(address.ip).is_loopback for address in addresses)
    for name in (
        "demo.json",
        "secret.key",
        "encryption.key",
        *["portal.sqlite3"] * ("DATABASE_URL" not in demo.settings),
    ):
        assert (demo.data_dir / name).stat().st_mode & 0o777 == 0o600


@pytest.mark.several_users
def test_the_sandboxs_users_are_not_the_hosts(demo):
    assert manage(demo.data_dir, "sandbox", "run", "researcher", "--", "id", "-un").stdout == "researcher\n"
    assert "cluster-portal=" not in Path("/etc/passwd").read_text()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "example.org"])
def test_any_address_but_loopback_is_refused(tmp_path, host):
    done = manage(tmp_path, "demo", "--host", host)
    assert (done.returncode, "only on loopback" in done.stderr) == (1, True)


def test_a_real_portals_data_is_refused(tmp_path):
    manage(tmp_path, "load_site", ROOT / "examples/site.toml")
    assert "holds a real portal's data" in manage(tmp_path, "demo", "--port=0").stderr


def test_a_second_demo_on_the_same_data_leaves_the_first_alone(demo):
    assert "already running" in manage(demo.data_dir, "demo").stderr
    assert api(demo, "nodes/")["count"] == 6


def test_doctor_passes_beside_it(demo):
    done = manage(demo.data_dir, "doctor", **{name: url for name, url in demo.settings.items() if "URL" in name})
    assert (done.returncode, "a mail server of its own" in done.stdout) == (0, True), done.stdout


def test_a_job_is_not_lost_when_redis_and_the_worker_are_killed(demo):
    for child in psutil.Process(demo.process.pid).children():
        if "redis" in child.name() or "worker" in child.cmdline():
            child.kill()
    job = api(demo, "jobs/", cluster="sandbox", script="#!/bin/sh\ntrue\n")
    eventually(lambda: api(demo, f"jobs/{job['id']}/")["state"] == "completed", 90)


def test_ctrl_c_leaves_no_process_and_a_second_start_keeps_the_data(demo):
    script = "#!/bin/sh\nsetsid sleep 601 </dev/null >/dev/null 2>&1 &\necho kept; sleep 600\n"
    job = api(demo, "jobs/", cluster="sandbox", script=script)
    eventually(lambda: any(process.info["cmdline"] == ["sleep", "601"] for process in psutil.process_iter(["cmdline"])))
    people, before = demo.people, processes_of(demo)

    assert demo.stop() == 0
    eventually(lambda: not [process for process in before if process.is_running() and process.status() != "zombie"], 5)

    demo.start()
    assert demo.people == people
    eventually(lambda: api(demo, f"jobs/{job['id']}/")["state"] == "cancelled")
    assert api(demo, "queue/")["count"] >= 5
