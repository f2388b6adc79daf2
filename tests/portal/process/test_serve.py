import json
import os
import signal
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.request import urlopen

import psutil
import pytest

from portal.data_dir import redis_socket
from tests.fixtures.ports import free_port
from tests.support import ROOT, eventually, manage

pytestmark = pytest.mark.slow


@pytest.fixture
def serve(tmp_path):
    environment = os.environ | {"PORTAL_DATA_DIR": str(tmp_path / "new"), "DJANGO_SETTINGS_MODULE": "portal.settings"}
    argv = [sys.executable, ROOT / "manage.py", "serve", f"--port={free_port()}"]
    with psutil.Popen(argv, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as serve:
        try:
            serve.url = serve.stdout.readline().split()[-1]
            yield serve
        finally:
            if serve.poll() is None:
                serve.terminate()


def test_serve_starts_from_nothing_has_no_demo_pages_and_stops_its_processes(serve, tmp_path):
    page = urlopen(serve.url).read().decode()
    assert ("Request an account" in page, "This is a demo" in page) == (True, False)
    assert urlopen(f"{serve.url}/static/portal/base.css").status == 200
    with pytest.raises(HTTPError, match="401"):
        urlopen(f"{serve.url}/api/v1/jobs/")
    assert "already running" in manage(tmp_path / "new", "serve", f"--port={free_port()}").stderr

    children = serve.children()
    serve.terminate()
    assert (serve.wait(30), len(children)) == (0, 4)
    assert not any(child.is_running() for child in children)
    assert not redis_socket(tmp_path / "new").parent.exists()


def test_a_process_that_dies_is_started_again_even_after_a_pause_and_ends_with_its_keeper(serve):
    def beats():
        return [child for child in serve.children() if child.status() != "zombie" and "beat" in child.cmdline()]

    [first] = beats()
    time.sleep(0.5)
    serve.suspend()  # As by Ctrl-Z.
    time.sleep(1.5)
    serve.resume()
    first.kill()
    [second] = eventually(lambda: [beat for beat in beats() if beat != first])
    assert not any(file.path.endswith("serve.lock") for file in second.open_files())

    serve.kill()
    eventually(lambda: not second.is_running() or second.status() == "zombie")
    [event] = [json.loads(line) for line in serve.stderr if "starting it again" in line]
    assert event["message"].startswith("The beat process ended with status -9")


def test_a_stop_just_as_it_is_ready_is_not_lost(serve):
    children = serve.children()
    serve.send_signal(signal.SIGINT)
    assert serve.wait(30) == 0
    assert not any(child.is_running() for child in children)
