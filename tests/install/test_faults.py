import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.several_users
def test_under_faults_on_two_machines_no_job_is_doubled_or_lost_and_without_the_guard_they_are():
    options = ["--seed=1", "--jobs=50", "--decisions=10", "--machines=2", "--hurry"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.faults", *options], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "No job is doubled, lost or wrong" in done.stdout
    assert "Without the guard, 3 of 3 jobs are found doubled." in done.stdout
