"""What needs no scheduler. tests/integration and tests/pbs run jobs again on real ones."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusters.schedulers import DIALECTS
from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm import consumption
from clusters.schedulers.submit_lines import SubmitRecord
from clusters.shell import Result
from jobs.composer import next_run
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.next_run import review
from jobs.models import Job
from portal.demo.pbs_sample import describe_pbs_sample
from tests.again import Composing, Person

ARRAY = "#!/bin/bash\n#SBATCH -a 0-5%2 -t 10\nrun\n"


@pytest.fixture
def me(login, as_user):
    return Person(None, login, as_user(login.user))


@pytest.fixture
def make_array(make_job):
    def make_array(script=ARRAY, **states):
        job = make_job(script, state="failed")
        for state, members in states.items():
            for member in members:
                own = {"kind": "task", "member": member, "state": state, "time_limit": 600, "memory_mib": 1000}
                Job.objects.create(parent=job, cluster=job.cluster, login=job.login, **own)
        return job

    return make_array


@pytest.mark.parametrize(
    ("line", "options", "path", "arguments"),
    [
        ("sbatch -Hc4 --part gpu run.sh -c 2", "--hold --cpus-per-task=4 --partition=gpu", "run.sh", ["-c", "2"]),
        ("/usr/bin/sbatch --parsable -W --exclusive run.sh", "--exclusive", "run.sh", []),
        ("sbatch --sites-own=1 -- -odd.sh", "--sites-own=1", "-odd.sh", []),
        ("qsub -zk oed -lwalltime=60 run.sh", "-k oed -l walltime=60", "run.sh", []),
    ],
)
def test_options_are_read_as_the_submit_command_reads_them(line, options, path, arguments):
    plainest = DIALECTS["pbs" if "qsub" in line else "slurm"].invocations(SubmitRecord(line=line), Flavour())[0]
    assert (" ".join(map(str, plainest.options)), plainest.path, plainest.arguments or []) == (options, path, arguments)


WORDS = ["", "-", "--", ":", "-J", "-c", "-l", "-v", "-o", "--wrap", "--export=A=1", "2", "a=b", "x.sh", '"', "\nrm"]


@given(st.sampled_from(["sbatch", "srun", "salloc", "qsub"]), st.lists(st.sampled_from(WORDS), max_size=7))
def test_any_line_has_a_reading_and_no_option_becomes_a_command(tool, words):
    dialect = DIALECTS["pbs" if tool == "qsub" else "slurm"]
    readings = dialect.invocations(SubmitRecord(line=" ".join([tool, *words])), Flavour())
    assert readings
    for reading in readings:
        try:
            script = dialect.with_options("#!/bin/bash\nrun\n", reading.options or [], Flavour())
        except ValueError:
            continue
        assert [line for line in script.split("\n") if line and line[0] != "#"] == ["run"]


@pytest.mark.parametrize("query", ["draft=0", "move=0", "starter=none", "job={job}&with=failed", "job={job}&with=more"])
def test_nothing_stands_in_for_what_cannot_be_opened(me, make_job, query):
    page = Composing(me, f"/jobs/new/?{query.format(job=make_job().pk)}")
    assert (bool(page.editor.failure), page.editor.text, page.submit(anyway="")) == (True, "", "The script is empty.")


def test_the_switch_of_clusters_leaves_the_draft_behind(me, edit):
    describe_pbs_sample()
    page = me.client.get("/jobs/new/", {"cluster": "lab", "draft": edit()["draft"]}).text
    assert re.findall(r'href="(\?cluster=pbs-sample[^"]*)"', page) == ["?cluster=pbs-sample"]


def test_tasks_that_ran_out_get_more_of_what_they_lacked(me, make_array):
    buttons = me.buttons(make_array(completed="05", failed="1", timeout="2", out_of_memory="34"))
    asked = Composing(me, buttons["Rerun the tasks that hit a limit, with more time and memory"]).asked
    assert (asked.array, asked.time_seconds, asked.memory_mib) == ("2-4%2", 1200, 2000)


def test_the_first_runs_bounds_are_not_given_to_another_array(me, make_array, edit):
    script = Composing(me, me.buttons(make_array(failed="2"))["Rerun the failed tasks"]).editor.text
    assert edit.field("array", "2,4", script)["problems"] == []
    wider = edit.field("array", "0-9", script)
    [problem] = wider["problems"]
    assert edit(wider["script"], "fix", problem["key"])["script"] == ARRAY.replace("0-5", "0-9")


def test_a_rerun_that_moves_to_pbs_and_back_is_the_same_rerun(me, make_array, edit):
    describe_pbs_sample()
    rerun = Composing(me, me.buttons(make_array(ARRAY.replace("%2", ""), failed="124"))["Rerun the failed tasks"])
    there = Composing(me, f"/jobs/new/?cluster=pbs-sample&move={edit(rerun.editor.text)['draft']}")
    assert (there.asked.array, "in 1|2|4)" in there.editor.text) == ("1-4", True)
    assert "SLURM_ARRAY_TASK_COUNT" not in there.editor.text
    assert there.editor.problems() == []

    back = Composing(me, f"/jobs/new/?cluster=lab&move={there.confirm().form['draft']}")
    assert (back.asked.array, "SLURM_ARRAY_TASK_COUNT=6" in back.editor.text) == ("1-2,4", True)


def test_a_time_limit_that_cannot_be_raised_must_be_confirmed(me, make_job):
    job = make_job("#!/bin/bash\n#SBATCH -t 1-0\n", state="timeout", time_limit=86400)
    page = Composing(me, me.buttons(job)["Run again with more time"])
    assert ("allows no more" in page.doubts, "confirm it" in page.submit()) == (True, True)


def test_a_note_stays_a_comment_and_confirming_leaves_the_script_as_it_was():
    script = review.add(ARRAY, review.Review(found=[review.note("As: %(line)s.", line="a `b`\nrm c")]))
    assert [review.parts(note) for note in review.of(script).found] == [("As: ", "a `b`↵rm c", ".")]
    assert review.confirm(script) == ARRAY


@pytest.mark.parametrize(("second_starts", "peak"), [(5, 700), (10, 400)])
def test_only_steps_that_ran_side_by_side_add_up(second_starts, peak):
    class Sacct:
        def run(self, command):
            delimiter = re.search(r"--delimiter=(\S+)", " ".join(command.argv))[1]
            rows = [("7", 1, 20, ""), ("7.0", 1, 10, "mem=300M"), ("7.1", second_starts, 20, "mem=400M")]
            cells = [(name, 10**9 + start, 10**9 + end, "00:01", used, "\n") for name, start, end, used in rows]
            return Result(0, "".join(delimiter.join(map(str, row)) for row in cells).encode(), b"")

    assert consumption.read(Sacct(), ["7"])["7"].peak_memory_mib == peak


@pytest.mark.parametrize("unknown", [{"restarts": 1}, {"state": "cancelled"}])
def test_a_run_that_was_not_the_whole_job_suggests_nothing(make_job, unknown):
    assert next_run.use_of(make_job(peak_memory_mib=100, **unknown), []).suggestion == {}


def test_a_suggested_time_is_not_cut_below_the_run_by_a_limit_that_was_lifted_for_it(login, make_job):
    now, composer = datetime.now(UTC), Composer(ComposerContext(login))
    job = make_job(started_at=now - timedelta(hours=30), ended_at=now)
    script = next_run.adjusted(composer, "#!/bin/bash\n", job, next_run.FITTED)
    assert composer.context.read(script).components[0].time_seconds == 30 * 3600
