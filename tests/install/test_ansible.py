import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from accounts.models import Project
from clusters import connections
from clusters.setup import diagnosis
from clusters.setup.helper_archive import helper_archive
from clusters.setup.instructions import HELPER
from portal.demo.site import sandbox_cluster
from portal.site_file import load_site
from storage.project_folders.asking import ask_for_folder
from tests.integration.conftest import Lab
from tests.support import ROOT

pytestmark = pytest.mark.several_users


class PreparedByAnsible(Lab):
    def __init__(self, sandbox, professor):
        self.sandbox, self.professor = sandbox, professor
        [self.cluster] = load_site({"clusters": [sandbox_cluster(sandbox) | {"helper": HELPER}]})


def test_the_role_prepares_a_cluster_and_then_changes_nothing(unprepared, transactional_db, people, tmp_path):
    lab = PreparedByAnsible(unprepared, people.professor)
    (tmp_path / "helper").write_bytes(helper_archive())
    variables = {
        "ansible_become": False,
        # Every module then runs inside the sandbox.
        "ansible_python_interpreter": lab.program(
            f'#!/bin/sh\nexec {shlex.join(unprepared.command("root", ["python3"]))} "$@"'
        ),
        "cluster_portal_operator_key": lab.cluster.operator_public_key,
        "cluster_portal_ca_key": lab.cluster.ca_public_key,
        "cluster_portal_helper_file": str(tmp_path / "helper"),
        "cluster_portal_slurm_accounts": ["general", "astro"],
        "cluster_portal_project_root": str(root := unprepared.layout.root / "shared"),
    }
    argv = [
        Path(sys.executable).with_name("ansible-playbook"),
        "-ilocalhost,",
        "-clocal",
        "-e",
        json.dumps(variables),
        "login-node.yml",
    ]
    folders = {
        "ANSIBLE_HOME": str(tmp_path),
        "ANSIBLE_REMOTE_TMP": str(unprepared.layout.root / "tmp"),
        "LC_ALL": "C.UTF-8",
    }
    for is_first in (True, False):
        done = subprocess.run(
            argv, cwd=ROOT / "deploy/ansible", env=os.environ | folders, input="", capture_output=True, text=True
        )
        assert (done.returncode, "changed=0" in done.stdout) == (0, not is_first), done.stdout + done.stderr

    try:
        assert (lab.run("poll"), lab.run("open")) == ("", "")
        lab.admit()
        project = Project.objects.create(slug="sample", name="Sample project")
        folder = lab.until(ask_for_folder(project, lab.cluster, people.admin), "ready", "folders")
        assert (folder.path, folder.group.name) == (f"{root}/sample", "project-sample")
        assert {finding.level for finding in diagnosis.examine(lab.cluster)} == {"ok"}
    finally:
        connections.pool.close()
