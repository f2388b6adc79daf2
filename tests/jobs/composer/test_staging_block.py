"""The scratch block in the composer. tests/integration/test_staging.py runs it."""

import pytest

from jobs.composer import markers
from jobs.models import ComposerSettings, Draft, Job, JobTemplate, Submission
from tests.jobs.composer.conftest import SCRIPT
from tests.support import ROOT

OLD = (ROOT / "tests/inputs/scripts/first-staging-block.sh").read_text()
OLD_SETTINGS = {"inputs": "data/in.txt simulate", "results": "out*", "margin": 60}


def codes(state):
    return [problem["key"].partition(":")[0] for problem in state["problems"]]


def fixed(edit, state, **data):
    return edit(state["script"], "fix", state["problems"][0]["key"], **data)


def test_the_block_is_short_and_its_functions_come_after_all_commands(edit):
    script = edit.block("staging", inputs="data", margin=60)["script"]
    script = edit.block("mpi", script, program="./solve", launcher="srun")["script"]
    blocks = {marked.name: marked for marked in markers.find(script)}

    assert blocks["staging"].body.count("\n") == 5
    assert list(blocks) == ["at-exit", "every-node", "keep-on-nodes", "staging", "guard", "mpi", "scratch"]
    assert blocks["guard"].end < script.index("./simulate") < blocks["mpi"].start


@pytest.mark.parametrize("source", ["template", "draft", "job", "paste"])
def test_the_old_block_is_replaced_with_a_note_wherever_it_comes_from(edit, login, source):
    owned = {"user": login.user, "cluster": login.cluster}
    job = Job.objects.create(cluster=login.cluster, login=login, state="completed")
    Submission.objects.create(job=job, user=login.user, script=OLD, script_name="job.sh", directory="~/work")
    saved = {
        "template": JobTemplate.objects.create(owner=login.user, cluster=login.cluster, name="Old", script=OLD),
        "draft": Draft.objects.create(script=OLD, **owned),
        "job": job,
    }
    if source == "paste":
        state = edit(OLD, "paste", "whole")
    else:
        state = edit(edit.client.get(f"/jobs/new/?{source}={saved[source].pk}").context["editor"].draft.script)

    assert codes(state) == ["staging_replaced"]
    today = edit.block("staging", "#!/bin/bash\n#SBATCH -J run\n\n./simulate\n", **OLD_SETTINGS)
    assert fixed(edit, state)["script"] == today["script"]


def test_an_old_block_that_was_edited_is_an_error_until_its_owner_has_it_replaced(edit):
    state = edit(OLD.replace("sleep 1\n", "sleep 2\n"), "paste", "whole")
    assert (codes(state), "sleep 2" in state["script"]) == (["old_staging"], True)
    assert codes(fixed(edit, state)) == ["staging_replaced"]


def test_earlier_functions_are_brought_up_to_date(edit):
    script = edit.block("staging", margin=60)["script"]
    marked = next(marked for marked in markers.find(script) if marked.name == "scratch")
    earlier = markers.wrap("scratch", {}, marked.body.replace("mv -nT", "mv -Tf --backup=simple"))
    state = edit(script[: marked.start] + earlier, "paste", "whole")
    assert (codes(state), state["script"]) == ([], script)


def test_a_script_from_elsewhere_gets_this_clusters_scratch(edit, login):
    script = edit.block("staging", margin=60)["script"]
    ComposerSettings.objects.update_or_create(cluster=login.cluster, defaults={"scratch": "/scratch/$USER/"})
    assert 'scratch="/scratch/$USER" ' in edit(script, "paste", "whole")["script"]


@pytest.mark.parametrize(
    ("inputs", "folder", "is_asked"),
    [
        (".", "~", True),
        ("./ a", "~/", True),
        ("*", "", True),
        ("~", "~/a", True),
        (".", "~/a", False),
        ("a", "~", False),
    ],
)
def test_copying_in_a_whole_home_takes_a_confirmation(edit, inputs, folder, is_asked):
    state = edit(edit.block("staging", inputs=inputs, margin=60)["script"], folder=folder)
    assert codes(state) == ["whole_home"] * is_asked
    if is_asked:
        state = fixed(edit, state, folder=folder)
        assert (codes(state), state["values"]["staging-whole_home"]) == ([], True)


@pytest.mark.parametrize("helper", ["guard", "scratch"])
def test_a_deleted_helper_is_an_error_that_puts_it_back(edit, helper):
    script = edit.block("staging", margin=60)["script"]
    marked = next(marked for marked in markers.find(script) if marked.name == helper)
    state = edit(script[: marked.start - 1] + script[marked.end :])
    assert (codes(state), fixed(edit, state)["script"]) == (["missing_helper"], script)


def test_a_trap_is_no_problem_once_it_is_guarded(edit):
    assert codes(edit.block("staging", f"{SCRIPT}trap 'rm x' EXIT\nexec ./simulate\n", margin=60)) == []


def test_two_inputs_may_not_land_on_one_name(edit):
    state = edit.block("staging", inputs="/data/a/in.txt in.txt", margin=60)
    assert state["errors"] == {"staging-inputs": "Two of these would both be in.txt in scratch."}
