import os
import subprocess
import uuid
from importlib import import_module

import pytest
from django.apps import apps

from clusters.shell import bash
from files import changes, commands
from files.paths import RemotePath
from jobs.models import Job
from jobs.submission.services import submit_job


def test_a_command_is_not_the_name_that_everyone_sees_in_the_queue(login):
    command, key = "HF_TOKEN=secret python get.py", uuid.uuid4()
    commands.run_here(RemotePath(login, "/home/student", "/home/student"), command, key)
    job = Job.objects.get()
    assert (str(job), job.submission.script.count("secret"), commands.command_of(job)) == ("command", 1, command)


def test_an_upgrade_takes_old_commands_out_of_titles(login):
    old = commands.run_here(RemotePath(login, "/home/student", "/home/student"), "KEY=secret ./tool", uuid.uuid4())
    other = submit_job(login.user, login.cluster, "#!/bin/bash\n#SBATCH -J mine\ntrue\n", key="command-1")
    Job.objects.update(title="KEY=secret ./tool")
    import_module("jobs.migrations.0003_forget_commands_in_titles").forget_commands(apps, None)
    assert dict(Job.objects.values_list("pk", "title")) == {old.pk: "", other.pk: "KEY=secret ./tool"}
    assert commands.command_of(Job.objects.get(pk=old.pk)) == "KEY=secret ./tool"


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
