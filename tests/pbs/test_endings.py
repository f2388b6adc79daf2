"""The ways in which only PBS ends, loses or hides a job."""

import pytest

from clusters.schedulers.pbs import listing
from clusters.words.job_states import ending, wait_reason
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.detail.output import read_output
from jobs.models import Job
from jobs.submission.services import cancel_job, hold_job

TOO_LONG = 241 * 3600


def test_a_job_that_the_routing_queue_discards_is_rejected(pbs, member):
    job = pbs.start(member, pbs.script("true", time_seconds=TOO_LONG))
    assert (job.state, job.scheduler_id) == ("rejected", "")
    assert "discarded it" in job.submission.message


def test_a_held_job_that_no_destination_takes_is_rejected_on_release(pbs, member, as_user):
    job = pbs.until(pbs.start(member, pbs.script("#PBS -h\ntrue", time_seconds=TOO_LONG)), "held", "follow")
    hold_job(job, member.user, held=False)
    pbs.until(job, "rejected", "follow")
    assert "no destination of its queue" in as_user(member.user).get(job.get_absolute_url()).text


def test_the_time_limit(pbs, member):
    job = pbs.until(pbs.start(member, pbs.script("sleep 300", time_seconds=2)), "timeout", "follow")
    assert job.exit_code is None
    assert "walltime" in pbs.output(job, stream="stderr")


def test_a_failed_dependency_is_no_success(pbs, member):
    first = pbs.start(member, pbs.script("sleep 2; exit 1"))
    job = pbs.start(member, pbs.script("true", dependency=f"afterok:{first.scheduler_id}"))
    assert "never ran" in ending(pbs.until(job, "cancelled", "follow").reason)


def test_a_job_whose_parent_was_deleted_is_told_that_it_waits_in_vain(pbs, member, as_user):
    first = pbs.start(member, pbs.script("true", gpus_per_node=9))
    job = pbs.start(member, pbs.script("true", dependency=f"afterok:{first.scheduler_id}"))
    pbs.eventually(lambda: not pbs.run("follow") and "never run" in wait_reason(Job.objects.get(pk=first.pk).reason))
    cancel_job(first, member.user)
    pbs.until(first, "cancelled", "follow")
    assert "will wait for ever" in as_user(member.user).get(job.get_absolute_url()).text


def test_output_that_cannot_be_delivered_is_explained(pbs, member):
    job = pbs.until(pbs.start(member, pbs.script("echo lost", stdout="no-such-folder/out")), "completed", "follow")
    assert "could not be copied" in ending(job.reason)


def test_spooled_output_is_explained_and_an_earlier_file_is_not_shown(pbs, member, as_user):
    pbs.typed_by(member, "mkdir -p logs; echo earlier >same.err")
    job = pbs.start(member, pbs.script("echo new; sleep 5", stdout="logs", stderr="same.err"))
    assert read_output(pbs.until(job, "running", "follow"), member.user, stream="stderr", offset=0).is_spooled
    assert "until it ends" in as_user(member.user).get(f"/jobs/{job.pk}/output/").text
    assert pbs.output(pbs.until(job, "completed", "follow")) == "new\n"


def test_output_that_is_kept_is_read_in_the_home(pbs, member):
    job = pbs.start(member, pbs.script('echo "$PBS_ARRAY_INDEX"', keep="oe", stdout="ignored", array="1-2"))
    assert pbs.output(pbs.until(job, "completed", "follow"), member="2") == "2\n"


def test_a_script_sent_as_it_is_gets_a_legal_name_and_keeps_its_title(pbs, member, api):
    job = pbs.until(pbs.start(member, '#!/bin/sh\n#PBS -N "Мой расчёт №2"\n'), "completed", "follow")
    shown = api(member.user).get(f"/api/v1/jobs/{job.pk}/").json()
    assert (shown["name"], shown["scheduler_name"]) == ("Мой расчёт №2", "Moy_raschet_No2")


def test_a_hold_that_is_not_the_owners_is_read_back(pbs, member):
    job = pbs.start(member, pbs.script("true", gpus_per_node=9))
    pbs.as_admin(f"qhold -h s {job.scheduler_id}")
    hold_job(pbs.until(job, "held", "follow"), member.user, held=False)
    assert "Only an administrator" in pbs.until(job, "held", "follow").control_error


def test_a_short_job_from_a_shell_is_seen_between_polls(pbs, member):
    job_id = pbs.typed_by(member, "echo 'exit 7' | qsub -f -W block=true").text.strip()
    assert pbs.run("poll") == ""
    assert Job.objects.values_list("scheduler_id", "state", "exit_code").get() == (job_id, "failed", 7)


@pytest.mark.parametrize("unfolded_since", [18, 99], ids=["unfolded", "folded as in 14"])
def test_one_job_cannot_spoil_or_imitate_another(pbs, member, monkeypatch, unfolded_since):
    monkeypatch.setattr(listing, "UNFOLDED_SINCE", unfolded_since)
    other = pbs.admit("user01")
    early = "qsub -f -h -N nan -v \"A=000,B=ʊ,C='$1'\" <<<true"
    number = int(pbs.typed_by(other, early, "x").text.partition(".")[0])
    forged = "\n\n".join(
        f"Job Id: {number + step}.vm\n    Job_Owner = user02@vm\n    job_state = F\n    queue = q\n    Exit_status = 9"
        for step in (2, 50)
    )
    pbs.typed_by(other, early, f"\n\n{forged}\n\n")
    job = pbs.start(member, pbs.script("#PBS -h\ntrue", name="a-long-name" * 12))

    assert pbs.run("poll") == ""
    assert list(pbs.cluster.queue.values_list("name", "state")) == [("nan", "held")] * 2 + [(job.name, "held")]
    assert list(Job.objects.filter(login=member).values_list("pk", "state")) == [(job.pk, "held")]


def test_without_history_exit_records_give_the_outcomes(pbs, member):
    pbs.forget_history()
    member.refresh_from_db()

    def start(body, **fields):
        return pbs.start(member, Composer(ComposerContext(member)).adopt(pbs.script(body, **fields)))

    failed, slow, cancelled = start("exit 3"), start("sleep 300", time_seconds=4), start("sleep 300")
    array = start("echo $PBS_ARRAY_INDEX; sleep 2; exit $((PBS_ARRAY_INDEX == 2))", array="1-3%1")
    unrecorded, discarded = pbs.start(member, pbs.script("true")), start("true", time_seconds=TOO_LONG)
    cancel_job(pbs.until(cancelled, "running", "follow"), member.user)

    assert pbs.until(failed, "failed", "follow").exit_code == 3
    assert [m.state for m in pbs.until(array, "failed", "follow").members()] == ["completed", "failed", "completed"]
    assert pbs.output(array, member="3") == "3\n"
    for job, state in [(slow, "timeout"), (cancelled, "cancelled"), (unrecorded, "unknown"), (discarded, "unknown")]:
        pbs.until(job, state, "follow")
    assert "no destination" in discarded.submission.message


def test_a_job_that_the_operator_may_not_see_has_not_ended(pbs, member):
    pbs.forget_history()
    job = pbs.until(pbs.start(member, pbs.script("sleep 300")), "running", "follow")
    pbs.as_admin("qmgr -c 'set server query_other_jobs = False'")
    pbs.configure(operator="user01")

    assert ("cannot see the queue" in pbs.run("poll"), "operators" in pbs.run("follow")) == (True, True)
    job.refresh_from_db()
    assert job.state == "running"


def test_without_history_jobs_that_no_poll_saw_run(pbs, member):
    pbs.forget_history()
    member.refresh_from_db()
    adopt = Composer(ComposerContext(member)).adopt
    waiting = pbs.start(member, pbs.script("true", gpus_per_node=9))
    short = pbs.start(member, adopt(pbs.script("echo brief", stdout="brief.log")))
    killed = pbs.start(member, adopt(pbs.script("[ $PBS_ARRAY_INDEX = 1 ] || kill -9 $$", array="1-2")))
    pbs.eventually(lambda: pbs.as_admin("qselect") == waiting.scheduler_id)
    cancel_job(waiting, member.user)

    pbs.until(waiting, "cancelled", "follow")
    assert pbs.output(pbs.until(short, "completed", "follow")) == "brief\n"
    assert [child.state for child in pbs.until(killed, "unknown", "follow").members()] == ["completed", "unknown"]


def test_history_that_is_turned_off_is_noticed_and_output_is_still_found(pbs, member):
    pbs.as_admin("qmgr -c 'set server job_history_enable = False'")
    assert pbs.output(pbs.until(pbs.start(member, pbs.script("echo hi")), "unknown", "follow")) == "hi\n"
