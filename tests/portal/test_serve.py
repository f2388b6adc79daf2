import os
import socket
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

import psutil
import pytest

from tests.support import ROOT


def test_serve_starts_from_nothing_has_no_demo_pages_and_stops_its_processes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"PORTAL_DATA_DIR": str(tmp_path / "new"), "DJANGO_SETTINGS_MODULE": "portal.settings"}
    argv = [sys.executable, ROOT / "manage.py", "serve", f"--port={port}"]
    with subprocess.Popen(argv, env=environment, stdout=subprocess.PIPE, text=True) as serve:
        try:
            url = serve.stdout.readline().split()[-1]
            page = urlopen(url).read().decode()
            assert ("Request an account" in page, "This is a demo" in page) == (True, False)
            assert urlopen(f"{url}/static/portal/base.css").status == 200
            with pytest.raises(HTTPError, match="401"):
                urlopen(f"{url}/api/v1/jobs/")
            children = psutil.Process(serve.pid).children()
        finally:
            serve.terminate()

    assert (serve.returncode, len(children)) == (0, 4)
    assert not any(child.is_running() for child in children)
