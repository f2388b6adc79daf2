"""On a demo of its own, since it changes whatever it can."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.fixtures.running_demo import RunningDemo
from tests.postgresql import own_database
from tests.support import quicken_logins

# Most generated requests would name no cluster. These hooks keep every path inside the person's own home.
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    for part in (case.query, case.body):
        if isinstance(part, dict):
            if isinstance(part.get("cluster"), str):
                part["cluster"] = "sandbox"
            for name in ("path", "to", "directory"):
                if isinstance(part.get(name), str):
                    part[name] = "x" + part[name].replace("..", "")
                elif name in part:
                    del part[name]
            for name in ("script", "command"):
                if isinstance(part.get(name), str):
                    part[name] = "#" + " ".join(part[name].splitlines())
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    demo = RunningDemo(tmp_path_factory.mktemp("demo"), own_database() | {"PORTAL_API_PER_MINUTE": "100000"})
    try:
        demo.start()
        quicken_logins(demo.sandbox)
        yield demo
    finally:
        demo.stop()
        demo.sandbox.wipe()


@pytest.mark.several_users
@pytest.mark.parametrize(("who", "paths"), [("researcher", "."), ("admin", "projects|requests|renewals|interventions")])
def test_no_request_gives_a_server_error(demo, tmp_path, who, paths):
    (tmp_path / "hooks.py").write_text(HOOKS)
    argv = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{demo.url}/api/v1/schema/"),
        *("--header", f"Authorization: Bearer {demo.people[who]['token']}", f"--include-path-regex={paths}"),
        *(
            "--checks=not_a_server_error,response_schema_conformance",
            "--phases=fuzzing",
            "--max-examples=20",
            "--seed=1",
        ),
        "--suppress-health-check=all",
    ]
    done = subprocess.run(argv, cwd=tmp_path, env={"SCHEMATHESIS_HOOKS": "hooks"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + demo.log.read_text()[-3000:]
