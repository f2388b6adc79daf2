"""Terminals and apps on a real PBS. A stream cannot be recorded, so these run only there."""

from interactive import sessions
from tests.integration.test_sessions import ended, started, submitted
from tests.integration.test_terminals import opened
from tests.pbs.conftest import live_only

pytestmark = live_only


def test_an_app_answers_from_its_host_and_leaves_nothing(pbs, member, gateway):
    for app in ("sample", "tcp"):
        session = started(pbs, member, app)
        seen = gateway.ask(session.url, headers=gateway.as_owner(session)).json()
        assert (seen["env"]["PBS_JOBID"], seen["folder"]) == (session.job.scheduler_id, f"/home/{member.name}")
        sessions.end_session(session.job, member.user)
        assert ended(pbs, session).job.state == "cancelled"
        assert pbs.as_user(member.name, "ls -A ~/.cluster-portal/sessions; pgrep -u $USER -x python3; :") == ""


def test_a_shell_is_in_the_job_and_ends_it(pbs, member, gateway):
    session = started(pbs, member, "shell")
    screen = gateway.connect(session, gateway.sign_in(member.user), query="?columns=99&rows=33")
    assert screen.run("echo $PBS_JOBID $(stty size)", f"{session.job.scheduler_id} 33 99")
    screen.type("exit\r")
    assert ended(pbs, session).job.state == "completed"


def test_a_missing_app_is_named(pbs, member, gateway):
    session = ended(pbs, submitted(pbs, member, "jupyterlab"))
    assert (session.job.exit_code, "jupyter-lab: not found" in session.log) == (127, True)


def test_a_terminal_has_pbss_commands(pbs, member, gateway):
    screen = gateway.connect(opened(member), gateway.sign_in(member.user))
    assert screen.run("qstat -B", "Active")
    screen.type("exit\r")
    assert screen.closes()
