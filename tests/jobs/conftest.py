import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone

from jobs.models import Job
from jobs.submission.services import submit_job


@pytest.fixture
def make_job(login):
    """One that started an hour ago and has just ended, unless told otherwise."""

    def make_job(script="#!/bin/bash\n", user=login.user, **fields):
        job, now = submit_job(user, login.cluster, script), timezone.now()
        usual = {"state": "completed", "scheduler_id": "7", "partition": "batch", "cpus": 4, "nodes": 1}
        Job.objects.filter(pk=job.pk).update(
            **usual | {"started_at": now - timedelta(hours=1), "ended_at": now} | fields
        )
        return Job.objects.get(pk=job.pk)

    return make_job


@pytest.fixture
def web_server():
    """On loopback. It keeps each request's path and body, and answers with its `status` and `body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(server.body)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body, server.url = [], 200, b"", f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
