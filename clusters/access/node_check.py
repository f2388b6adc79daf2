"""A tiny job that says whether a compute node knows a new account. Its answer comes back through the home."""

from datetime import timedelta

from django.utils import timezone

from clusters.connections import shell_of
from clusters.models import Login
from clusters.schedulers.scripts import Flavour
from clusters.schedulers.values import Verdict
from clusters.shell import Command, CommandFailed, bash

ASK_AGAIN_AFTER = timedelta(minutes=30)
SCRIPT = """#!/bin/bash
echo "$(getent passwd {name} | cut -d: -f3) $(hostname)" >.cluster-portal/node-check.new
mv .cluster-portal/node-check.new .cluster-portal/node-check
"""
TAKE_ANSWER = "cd && cat .cluster-portal/node-check && rm .cluster-portal/node-check"
SUBMIT = """
cd && mkdir -p -m 700 .cluster-portal && cat >.cluster-portal/node-check.sh && "$@" .cluster-portal/node-check.sh 2>&1
"""
WAITING = "A short job is checking that the compute nodes know this account."


def confirm(login: Login, uid: int, partition: str) -> bool:
    """False until the job has answered. Raises ClusterError. Sets `node_asked_at`, for the caller to save."""
    shell, asked_at = shell_of(login), login.node_asked_at
    if asked_at and (answer := shell.run(Command(bash(TAKE_ANSWER), login_shell=False, max_bytes=1000)).text):
        found, _space, node = answer.strip("\n").partition(" ")
        if found != str(uid):
            login.node_asked_at = None
            raise CommandFailed(f"On {node}, {login.name} has the uid {found or 'none'}, and should have {uid}.")
        return True
    if not asked_at or timezone.now() - asked_at > ASK_AGAIN_AFTER:
        _submit(login, partition)
        login.node_asked_at = timezone.now()
    return False


def _submit(login: Login, partition: str) -> None:
    dialect, script = login.cluster.dialect, SCRIPT.format(name=login.name)
    for field, value in {
        "name": "portal-check",
        "partition": partition or None,
        "time_seconds": 60,
        "stdout": "/dev/null",
        "stderr": "/dev/null",
    }.items():
        script = dialect.set_field(script, 0, field, value, Flavour(login.cluster.version))
    submit = dialect.submit_command()
    result = shell_of(login).run(Command(bash(SUBMIT, *submit.argv), script, unset_prefixes=submit.unset_prefixes))
    if (reply := dialect.read_submit_reply(result.status, result.text)).verdict is not Verdict.ACCEPTED:
        raise CommandFailed(f"The job that checks the compute nodes was not taken: {reply.message}")
