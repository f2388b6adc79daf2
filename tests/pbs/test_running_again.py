"""A job that is run again is the same job, on PBS."""

import pytest

from tests.again import Person
from tests.pbs.conftest import live_only

RUN = """#!/bin/bash
#PBS -l select=1:ncpus=1 -l walltime=00:05:00
#PBS -j oe -k oed
echo "cores=$NCPUS seed=$SEED from ${PBS_O_WORKDIR##*/}"
"""


@pytest.fixture
def me(pbs, member, as_user):
    person = Person(pbs, member, as_user(member.user))
    person.types("rm -rf again; mkdir again")
    return person


def test_options_and_variables_come_back_and_a_changed_script_is_told(pbs, me):
    line = "cp run.sh again; cd again; sleep 1; qsub -N mine -l select=1:ncpus=4:ngpus=1 -v 'SEED=7 $(x)' run.sh"
    first = me.submits(line, run_sh=RUN)
    page = me.opens(first)
    assert ("run.sh`, which has not changed" in page.found, "SEED" in page.found) == (True, True)
    assert page.doubts.endswith("can be read in more than one way.")

    second = page.confirm().run()
    assert pbs.output(second) == pbs.output(first) == "cores=4 seed=7 $(x) from again\n"
    assert (second.name, second.gpus, second.time_limit) == ("mine", 1, 300)
    me.types("echo date >>again/run.sh")
    assert "run.sh` has changed since" in me.opens(first).doubts


def test_a_variable_that_was_taken_from_the_shell_comes_back_with_its_value(pbs, me):
    first = me.submits("export SEED='a, é'; qsub -v SEED run.sh", run_sh=RUN)
    assert pbs.output(me.opens(first).confirm().run()) == pbs.output(first) == "cores=1 seed=a, é from user02\n"


@live_only
def test_a_variable_that_pbs_sets_itself_is_left_to_it(pbs, me):
    body = RUN + 'echo "threads=$OMP_NUM_THREADS ${TMPDIR%%.*}"\n'
    first = me.submits("qsub -v OMP_NUM_THREADS=9,TMPDIR=/tmp run.sh", run_sh=body)
    page = me.opens(first)
    assert "OMP_NUM_THREADS, TMPDIR" in page.doubts
    assert pbs.output(page.confirm().run()) == pbs.output(first)
    assert "threads=1 " in pbs.output(first)


def test_a_command_comes_back_with_its_words_and_standard_input_does_not(pbs, me):
    first = me.submits("qsub -j oe -k oed -l walltime=300 -- /usr/bin/printf '[%s]' 'a b' c")
    assert pbs.output(me.opens(first).confirm().run()) == pbs.output(first) == "[a b][c]"

    page = me.opens(me.submits("echo true | qsub -l walltime=300"))
    assert ("no script file" in page.editor.failure, page.editor.text) == (True, "")


def test_only_the_failed_tasks_run_again_and_the_others_keep_their_output(pbs, me):
    script = f"{RUN}echo $PBS_ARRAY_INDEX $PBS_JOBID; case $PBS_ARRAY_INDEX in 1|2|4) [ -e again/go ] ;; esac\n"
    first = me.submits("qsub -J 0-4 -o 'again/out.^array_index^' run.sh", "failed", run_sh=script)
    between = pbs.output(first, member="3")
    me.types("touch again/go")

    second = me.opens(first, "Rerun the failed tasks").confirm().run()
    ran = [task.member for task in second.members() if "cores=1" in pbs.output(second, member=task.member)]
    assert (ran, pbs.output(first, member="3"), "cores=1" in between) == (["1", "2", "4"], between, True)


@live_only
def test_one_button_reruns_only_the_task_that_timed_out_with_more_time(pbs, me):
    script = f"{RUN}case $PBS_ARRAY_INDEX in 1) exit 1 ;; 2) [ -e again/go ] || sleep 300 ;; esac\n"
    first = me.submits("qsub -J 0-2 -l walltime=5 run.sh", None, run_sh=script)
    me.types("touch again/go")
    second = me.opens(first, "Rerun the tasks that timed out, with more time").confirm().run()
    assert [(task.member, task.time_limit) for task in second.members()] == [("2", 10)]
