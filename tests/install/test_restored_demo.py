import os
import subprocess

import pytest

from tests.fixtures.running_demo import RunningDemo

pytestmark = pytest.mark.several_users


def test_a_restored_demo_starts_so_that_it_can_be_reviewed(tmp_path):
    def command(*arguments):
        argv = [*demo.program, *arguments]
        return subprocess.run(argv, env=os.environ | demo.settings, capture_output=True, text=True, check=True).stdout

    demo, backup = RunningDemo(tmp_path), str(tmp_path / "backup.tar.gz")
    try:
        demo.start()
        demo.stop()
        command("backup", backup)
        for file in tmp_path.glob("portal.sqlite3*"):
            file.unlink()
        command("restore", backup)
        demo.start()
        try:
            assert "waits for its review" in demo.log.read_text()
            assert "role:admin/admin" in command("review_restore")
        finally:
            demo.stop()
    finally:
        demo.sandbox.wipe()
