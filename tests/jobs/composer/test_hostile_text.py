"""Hostile text in every field of the composer: it is one value of one directive, or one word to a real bash."""

import posixpath
import shlex
import subprocess

import pytest
from hypothesis import example, given

from clusters.models import Cluster, Login
from jobs.composer import markers
from jobs.composer.blocks import all_blocks
from jobs.composer.blocks.base import WordsField
from jobs.composer.checks.schedulers import RULES
from jobs.composer.context import ComposerContext
from tests.hostile import MARKUP, SHELL, TEXT, examples, markup_in, text_fields

SCRIPT = "#!/bin/bash\n\n./simulate\n"
# Their help says that they are commands.
COMMANDS = {("apptainer", "command"), ("mpi", "program")}
USUAL = {"margin": 300, "launcher": "mpirun"}
# No program can be found, so each call is only written down.
RECORDER = """
set -f; exec 9>&1 >/dev/null; PATH=/nonexistent HOME='~'
note() { printf '%s\\0' "$@" >&9; printf '\\0\\0' >&9; }
command_not_found_handle() { note "$@"; }
source() { note source "$@"; }; cd() { :; }; [() { note [ "$@"; }
work_in_scratch() { stage_inputs; stage_results; }
apply_until_exit() { "$1"; }
trap 'note kept "${sweep_values[@]}" $(compgen -e)' EXIT
"""


@pytest.fixture(params=RULES)
def context(request, edit):
    Cluster.objects.update(scheduler=request.param)
    login = Login.objects.get(name="student")
    login.cluster.snippets.create(
        slug="label", title="Label", apply='tag "$text"', restore=":", parameters=[{"name": "text", "type": "text"}]
    )
    return ComposerContext(login)


def refuses(answer):
    assert not markup_in(answer["report"] + answer["landing"])
    assert all(answer["errors"].values())
    assert (answer["script"] == SCRIPT) or not answer["errors"]
    return bool(answer["errors"])


@examples(0, 25)
@given(text=TEXT)
@example(text=SHELL)
@example(text="a\n#SBATCH --comment=pwned\n#PBS -A pwned")
def test_a_field_writes_one_directive_that_reads_back_as_typed(context, edit, text):
    for name in text_fields(RULES[context.dialect.name].form.base_fields):
        answer = edit.field(name, text, SCRIPT)
        if refuses(answer) or not text.strip():
            continue
        added = [line for line in answer["script"].split("\n") if line not in SCRIPT.split("\n")]
        assert [line.split()[0] for line in added if not line.startswith("# Job title: ")] == [context.dialect.marker]
        [component] = context.read(answer["script"]).components
        is_path = name in ("stdout", "stderr", "directory")  # Any text is a valid one.
        has_error = not is_path and any(problem["severity"] == "error" for problem in answer["problems"])
        assert len(component.options) == 1 or has_error, name
        if not (has_error or name.startswith(("time", "memory"))):  # Those are shown in their usual form.
            assert answer["values"][name].split() == text.split(), name


def calls_of(block, script, folder):
    body = next(marked.body for marked in markers.find(script) if marked.name == block)
    done = subprocess.run(["bash", "--norc", "-c", RECORDER + body], cwd=folder, capture_output=True, timeout=30)
    return [call.strip("\0").split("\0") for call in done.stdout.decode().split("\0\0\0") if call]


@examples(0, 25)
@given(text=TEXT)
@example(text=SHELL)
def test_a_block_hands_bash_what_was_typed_and_runs_none_of_it(context, edit, tmp_path, text):
    for block, form in all_blocks(context).items():
        usual = dict.fromkeys(text_fields(form.fields), "usual") | USUAL
        for name in text_fields(form.fields):
            answer = edit.block(block, SCRIPT, **usual | {name: text})
            if refuses(answer):
                continue
            assert set(context.read(answer["script"]).components[0].options) <= {"array", "-J"}
            if (block, name) in COMMANDS:
                assert f" {text.strip()}\n" in answer["script"]
                continue
            calls = calls_of(block, answer["script"], tmp_path)
            assert not [call for call in calls if call[:2] == ["touch", "pwned"] or "pwned" in call[0]], (block, name)
            is_words = isinstance(form.fields[name], WordsField)
            for word in shlex.split(text.strip()) if is_words else text.replace("\r", "\n").split("\n"):
                word = posixpath.normpath(word) if block == "staging" and word else word
                assert any(word.strip() in argument for call in calls for argument in call), (block, name)


@examples(3, 40)
@given(text=TEXT)
@example(text=MARKUP)
def test_the_page_shows_a_hostile_script_and_its_problems_as_text(context, edit, text):
    marker = context.dialect.marker
    script = f"#!{text}\n{marker} -{text}\n{marker} -q {text}\n{marker} -A {shlex.quote(text)}\n{text}\n"
    page = edit.client.post("/jobs/new/", {"script": script, "folder": text, "script_name": text}, follow=True)
    assert (page.status_code, markup_in(page.text)) == (200, [])
