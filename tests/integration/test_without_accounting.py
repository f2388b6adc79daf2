"""A second sandbox, beside the first, that keeps no history."""

from unittest import mock

import pytest
from django.utils import timezone

from clusters.schedulers.slurm import Slurm
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.tracking.tracker import track
from tests.again import Person
from tests.integration.conftest import running_sandbox
from tests.integration.group_access import walk_group_access
from tests.support import eventually


@pytest.fixture(scope="module")
def sandbox(sandbox, tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("second"), accounting=False) as second:
        assert second.layout.first_port != sandbox.layout.first_port
        yield second


def exit_record(login):
    login.cluster.refresh_from_db()
    return Composer(ComposerContext(login)).adopt("#!/bin/bash\n")


def forget(lab, job):
    """As when the controller has purged the job before any poll saw it end."""
    eventually(lambda: not lab.as_admin(f"squeue -h -j {job.scheduler_id}"))
    lab.cluster.refresh_from_db()
    job.refresh_from_db()
    with mock.patch.object(Slurm, "queue", return_value=[]):
        track(lab.cluster, [], {job.pk: 0}, timezone.now())
    job.refresh_from_db()
    return job.state, job.exit_code


@pytest.mark.parametrize(("body", "outcome"), [("exit 3", ("failed", 3)), ("true", ("completed", 0))])
def test_the_exit_record_gives_the_outcome(lab, member, body, outcome):
    assert forget(lab, lab.submit(member, exit_record(member) + body)) == outcome


def test_a_job_killed_from_outside_has_neither_succeeded_nor_failed(lab, member):
    job = lab.submit(member, exit_record(member) + "touch started-$SLURM_JOB_ID; sleep 300")
    eventually(lambda: f"started-{job.scheduler_id}" in lab.sh(member.name, "ls"))
    lab.sh(member.name, f"scancel {job.scheduler_id}")
    assert forget(lab, job) == ("unknown", None)


def test_with_no_record_the_outcome_is_unknown(lab, member):
    assert forget(lab, lab.submit(member, "true")) == ("unknown", None)


def test_members_that_no_poll_saw_have_their_outcomes(lab, member):
    job = lab.submit(member, "#SBATCH -a 1-3\n" + exit_record(member) + "exit $((SLURM_ARRAY_TASK_ID == 2))")
    assert forget(lab, job) == ("failed", 1)
    assert [child.state for child in job.members()] == ["completed", "failed", "completed"]


@pytest.mark.several_users
def test_a_group_opens_and_closes_a_partition(lab, people, as_user):
    lab.as_admin("groupadd chem")
    with lab.helper_configured(groups=["chem"]):
        walk_group_access(lab, people, as_user, "chem")


def test_a_job_from_a_shell_runs_again_and_its_lost_options_are_told(lab, member, as_user):
    me = Person(lab, member, as_user(member.user))
    first = me.submits("sbatch -p gpu --gres=gpu:1 -c 4 run.sh a", run_sh='#!/bin/bash\necho "given $1"\n')
    page = me.opens(first)
    assert [words in page.doubts for words in ("options of its command line were not", "4 cores", "1 GPU")] == [
        True
    ] * 3
    second = page.confirm().run()
    assert (lab.output(second), second.partition) == ("given a\n", "gpu")
