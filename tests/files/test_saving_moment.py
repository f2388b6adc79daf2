"""write.sh, with a job's line forced into the moment of a save."""

import hashlib
import os
import shutil
import subprocess

import pytest

from files import writing

OLD = b"a long heading\n"


@pytest.fixture
def save(tmp_path):
    log, copy = tmp_path / "log", tmp_path / "copy"
    log.write_bytes(OLD)
    stamp = subprocess.check_output(["bash", "-c", writing.STAMP, "-", log], text=True).strip()

    def save(text, **stand_ins):
        for name, before in stand_ins.items():
            (tmp_path / name).write_text(f'#!/bin/bash\n{before}\nexec {shutil.which(name)} "$@"\n')
            (tmp_path / name).chmod(0o755)
        copy.write_bytes(text)
        new, old = (hashlib.sha256(data).hexdigest() for data in (text, OLD))
        argv = ["bash", "-c", writing.WRITE, "-", log, copy, new, "start", stamp, str(len(OLD)), old]
        variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        said = subprocess.run(argv, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
        return said.stdout.split()[0], log.read_text()

    return save


def test_a_line_that_comes_just_before_the_cut_is_kept(save):
    outcome, text = save(b"short\n", truncate="echo line >>log", python3="echo line >>log")
    assert (outcome, text.split()) == ("padded", ["short", "line"])


def test_a_line_that_comes_between_the_last_check_and_the_cut_waits_for_it(save, tmp_path):
    (tmp_path / "intruding.py").write_text("""
import fcntl, os, subprocess, sys
def ftruncate(*arguments, real=os.ftruncate):
    global job
    job = subprocess.Popen("echo line >>log", shell=True)
    while job.poll() is None and fcntl.fcntl(3, fcntl.F_GETLEASE) == fcntl.F_WRLCK:
        pass
    real(*arguments)
os.ftruncate = ftruncate
try:
    exec(sys.stdin.read())
finally:
    job.wait()
""")
    intruding = f'exec {shutil.which("python3")} intruding.py "${{@:4}}"'
    assert save(b"short\n", truncate="echo line >>log", python3=intruding) == ("written", "short\nline\n")


def test_what_has_grown_since_the_portal_looked_is_not_shifted(save, tmp_path):
    with (tmp_path / "log").open("r+b", buffering=0) as job:
        job.seek(0, os.SEEK_END)
        job.write(b"one\n")
        assert save(b"a much longer heading\n")[0] == "changed"
        job.write(b"two\n")
    assert save(OLD.upper()) == ("written", "A LONG HEADING\none\ntwo\n")


def test_a_file_is_shortened_exactly_without_python_too(save):
    assert save(b"short\n", python3="exit 127") == ("written", "short\n")
