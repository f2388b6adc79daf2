"""A script that is not UTF-8 keeps its bytes wherever it goes. tests/integration runs one."""

import uuid

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import example, given
from hypothesis import strategies as st

from core import lossless
from jobs.models import Job, JobTemplate
from jobs.submission import script_text
from tests.jobs.composer.test_sources import check_script, opened, upload
from tests.support import ROOT

LATIN_1 = (ROOT / "tests/inputs/scripts/latin1-comment.sh").read_bytes()
SCRIPTS = {
    "latin-1": LATIN_1,
    "shift-jis": "#!/bin/bash\n#SBATCH -J 計算\n# 表示\necho 予定\n".encode("cp932"),
    "mixed with utf-8": "#!/bin/bash\n# é\n".encode() + "echo расчёт\n".encode("cp1251"),
    "bare carriage return": b"#!/bin/bash\nsed 's/\r$//' in.txt\n",
}


@given(st.lists(st.binary(max_size=4) | st.text(max_size=2).map(str.encode)).map(b"".join))
@example("\U0010fee7\U0010fe0d".encode() + b"\xe7")
@example(b"\xed\xb3\xa7")
def test_any_bytes_become_storable_text_and_come_back(data):
    assert lossless.to_bytes(lossless.to_text(data).encode().decode()) == data


def downloaded(edit, script):
    return edit.client.post("/jobs/new/lab/download/", {"script": script}).content


@pytest.mark.parametrize("data", SCRIPTS.values(), ids=SCRIPTS)
def test_the_bytes_outlast_an_edit_a_draft_a_template_and_running_again(edit, data):
    state = upload(edit, data)
    assert (state["errors"], state["problems"], "show as boxes" in state["report"]) == ({}, [], True)
    assert "\r" not in state["script"]

    draft = uuid.uuid4()
    edited = edit.field("time_seconds", "5m", state["script"], draft=draft)["script"]
    expected = downloaded(edit, edited)
    assert expected.replace(b"#SBATCH --time=00:05:00\n", b"") == data != expected

    edit.client.post("/jobs/new/lab/template/", {"script": edited, "template-name": "mine"})
    edit.client.post("/jobs/new/", {"script": edited})
    for query in (f"draft={draft}", f"template={JobTemplate.objects.get().pk}", f"job={Job.objects.get().pk}"):
        assert downloaded(edit, opened(edit.client, query).text) == expected


def test_what_the_api_shows_of_such_a_script_can_be_sent_again(api, login):
    client = api(login.user)
    first = client.post("/api/v1/jobs/", {"cluster": "lab", "script": SimpleUploadedFile("a", LATIN_1)}, "multipart")
    second = client.post("/api/v1/jobs/", {"cluster": "lab", "script": first.json()["script"]})
    assert script_text.encode(Job.objects.get(pk=second.json()["id"]).submission.script) == LATIN_1


def test_the_limit_counts_the_files_own_bytes(edit):
    assert upload(edit, b"#!/bin/sh\n#".ljust(script_text.MAX_BYTES, b"\xe7"))["errors"] == {}


def test_check_script_finds_nothing_wrong(tmp_path):
    status, result = check_script(tmp_path, LATIN_1)
    assert (status, result["problems"]) == (0, [])
