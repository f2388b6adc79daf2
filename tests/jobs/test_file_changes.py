import os
import subprocess
import uuid

import pytest

from clusters.shell import bash
from jobs.files import changes, commands
from jobs.files.places import Place
from jobs.models import Job


def test_a_command_is_not_the_name_that_everyone_sees_in_the_queue(login):
    command, key = "HF_TOKEN=secret python get.py", uuid.uuid4()
    commands.run_here(Place(login, "/home/student", "/home/student"), command, key)
    job = Job.objects.get()
    assert ("secret" in job.name, job.submission.script.count("secret"), str(job)) == (False, 1, command)


@pytest.mark.parametrize(
    ("path", "status"), [("disk", 3), ("disk/users", 3), ("home/me", 3), ("disk/users/m", 0), ("home", 0)]
)
def test_the_folders_above_a_home_are_kept_under_any_name(tmp_path, path, status):
    for name in ("me", "m"):
        (tmp_path / "disk/users" / name).mkdir(parents=True)
    (tmp_path / "home").symlink_to("disk/users")
    environment = os.environ | {"HOME": f"{tmp_path}/home/me"}
    result = subprocess.run(bash(changes.DELETE, str(tmp_path / path)), env=environment, check=False)
    assert (result.returncode, (tmp_path / "disk/users/me").exists()) == (status, True)
