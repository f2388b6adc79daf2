"""write.sh, with a job's line forced into each moment of an edit or an upload."""

import hashlib
import os
import shlex
import shutil
import subprocess

import pytest

from files import writers, writing

OLD = b"a long heading\n"
TEXTS = [b"short\n", b"a much longer heading\n"]
LINE = "[ -e wrote ] || { echo line >>log; touch wrote; }"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").write_bytes(OLD)
    return tmp_path / "log"


@pytest.fixture(params=["start", "whole"], ids=["edit", "upload"])
def save(request, tmp_path, log):
    def save(text, agreed="any", since="", outputs=(), **stand_ins):
        for name, before in stand_ins.items():
            (tmp_path / name).write_text(f'#!/bin/bash\n{before}\nexec {shutil.which(name)} "$@"\n')
            (tmp_path / name).chmod(0o755)
        (tmp_path / "copy").write_bytes(text)
        script = f"since={since}\noutputs=({shlex.join(outputs)})\n{writers.SIGNS}{writing.WRITE}"
        start = [str(len(OLD)), hashlib.sha256(OLD).hexdigest()]
        argv = ["bash", "-c", script, "-", log, "copy", "", request.param, agreed, *start]
        variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": tmp_path}
        said = subprocess.run(argv, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True)
        outcome, save.stamp = said.stdout.split()
        assert said.stderr == ""
        return outcome, log.read_bytes()

    return save


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("python", [LINE, f"{LINE}; exit 127"], ids=["python", "none"])
def test_a_line_that_comes_just_before_the_cut_stops_the_save(save, text, python):
    assert save(text, python3=python) == ("growing", OLD + b"line\n")


@pytest.mark.parametrize("text", TEXTS)
def test_a_line_that_comes_between_the_last_check_and_the_cut_waits_for_it(save, tmp_path, text):
    (tmp_path / "intruding.py").write_text("""
import fcntl, os, subprocess, sys
def ftruncate(descriptor, size, real=os.ftruncate):
    global job
    job = subprocess.Popen("echo line >>log", shell=True)
    while job.poll() is None and fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_WRLCK:
        pass
    real(descriptor, size)
os.ftruncate = ftruncate
try:
    exec(sys.stdin.read())
finally:
    job.wait()
""")
    intruding = f'exec {shutil.which("python3")} intruding.py "${{@:4}}"'
    assert save(text, python3=intruding) == ("written", text + b"line\n")


@pytest.mark.parametrize("text", [*TEXTS, OLD.upper()])
def test_a_line_that_comes_during_the_writing_is_kept(save, text):
    assert save(text, dd=f'[[ $* != *" of="* ]] || {LINE}') == ("written", text + b"line\n")


def test_a_file_that_is_open_for_writing_is_left_alone_whatever_was_agreed(save, log, tmp_path):
    with log.open("r+b"):
        assert save(TEXTS[1]) == ("in-use", OLD)
        assert save(TEXTS[1], save.stamp + writing.UNUSED) == ("in-use", OLD)
    (tmp_path / "it's linked").symlink_to(tmp_path)
    assert save(TEXTS[1], outputs=["/dev/null", f"{tmp_path}/it's linked/log"]) == ("in-use", OLD)
    with log.open("rb"):
        assert save(TEXTS[1]) == ("written", TEXTS[1])


def test_a_word_that_nothing_writes_holds_only_for_the_file_as_it_was(save, log):
    assert save(TEXTS[0], since=1) == ("may-be-in-use", OLD)
    earlier = save.stamp
    assert save(TEXTS[0], earlier, since=1) == ("may-be-in-use", OLD)
    os.utime(log, (9, 9))
    assert save(TEXTS[0], earlier + writing.UNUSED, since=1)[1] == OLD
    assert save(TEXTS[0], save.stamp + writing.UNUSED, since=1) == ("written", TEXTS[0])


@pytest.mark.parametrize("text", [*TEXTS, b""])
def test_a_file_gets_its_exact_size_without_python_too(save, text):
    assert save(text, python3="exit 127") == ("written", text)
