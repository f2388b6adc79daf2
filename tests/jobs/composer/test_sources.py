import json
import uuid
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from accounts.models import Membership
from jobs.composer.starters import STARTERS
from jobs.models import Draft, Job, JobTemplate
from tests.jobs.composer.conftest import SCRIPT


def opened(client, query=""):
    return client.get(f"/jobs/new/?{query}").context["editor"]


def upload(edit, data):
    return edit(action="upload", upload=SimpleUploadedFile("my run.slurm", data))


def test_an_upload_is_converted_with_a_note_and_keeps_its_name(edit):
    state = upload(edit, "\ufeff#!/bin/bash\r\necho é\r\n".encode())
    assert (state["script"], state["script_name"]) == ("#!/bin/bash\necho é\n", "my run.slurm")
    assert "Windows line endings" in state["problems"][0]["message"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x7fELF\0\0", "binary"),
        ("#!/bin/sh".encode("utf-16"), "UTF-16"),
        (b"#" * 2**20 + b"#", "1 MiB"),
    ],
    ids=["binary", "utf-16", "too large"],
)
def test_a_refused_file_names_the_cause_and_leaves_the_script(edit, data, message):
    state = upload(edit, data)
    assert (state["script"], message in state["errors"][""]) == (SCRIPT, True)


def test_a_draft_is_its_authors_alone(edit, people, as_user):
    draft = uuid.uuid4()
    edit(draft=draft, folder="~/runs")
    assert (opened(edit.client, f"draft={draft}").draft.script, Draft.objects.get().directory) == (SCRIPT, "~/runs")

    teammate = as_user(people.teammate)
    assert "my notes" not in opened(teammate, f"draft={draft}").draft.script
    assert teammate.post("/jobs/new/lab/edit/", {"draft": draft, "script": "x"}).status_code == 403


def test_only_the_latest_drafts_are_kept(edit):
    for _ in range(22):
        edit()
    assert Draft.objects.count() == 20


def test_a_double_click_makes_one_job_which_only_its_owner_can_start_from(edit, people, as_user):
    form = {"draft": uuid.uuid4(), "script": SCRIPT.replace("\n", "\r\n"), "script_name": "run.sh", "folder": "runs"}
    assert edit.client.post("/jobs/new/", form).url == edit.client.post("/jobs/new/", form).url

    job = Job.objects.get()
    draft = opened(edit.client, f"job={job.pk}").draft
    assert (draft.script, draft.script_name, draft.directory) == (SCRIPT, "run.sh", "~/runs")
    assert as_user(people.teammate).get(f"/jobs/new/?job={job.pk}").status_code == 404


def test_the_download_is_the_script(edit):
    response = edit.client.post(
        "/jobs/new/lab/download/", {"script": SCRIPT.replace("\n", "\r\n"), "script_name": "../a b.sh"}
    )
    assert (response.text, response["Content-Disposition"]) == (SCRIPT, 'attachment; filename="a b.sh"')


@pytest.mark.parametrize("name", sorted(STARTERS.keys() - {"mpi"}))
def test_a_starter_opens_with_nothing_to_mend(edit, name):
    assert opened(edit.client, f"starter={name}").problems() == []


def test_the_exit_record_is_added_only_where_there_is_no_history(edit, cluster):
    assert "exit-record" not in opened(edit.client).draft.script
    cluster.keeps_history = False
    cluster.save()
    assert "exit-record" in opened(edit.client).draft.script


def test_a_template_reaches_its_audience_and_nobody_else(edit, people, astro, as_user):
    def save(user, name, audience):
        as_user(user).post(
            "/jobs/new/lab/template/", {"script": SCRIPT, "template-name": name, "template-audience": audience}
        )

    def seen_by(user):
        return {template.name for template in JobTemplate.objects.visible_to(user)}

    save(people.student, "not a member", "astro")
    save(people.student, "not staff", "*")
    Membership.objects.create(project=astro, user=people.student, state="active")
    for user, name, audience in [
        (people.student, "mine", ""),
        (people.student, "ours", "astro"),
        (people.admin, "all", "*"),
    ]:
        save(user, name, audience)

    assert (seen_by(people.student), seen_by(people.coordinator)) == ({"mine", "ours", "all"}, {"ours", "all"})
    assert seen_by(people.teammate) == seen_by(people.admin) == {"all"}
    mine, everyones = JobTemplate.objects.get(name="mine"), JobTemplate.objects.get(name="all")
    assert opened(edit.client, f"template={mine.pk}").draft.script == SCRIPT
    assert as_user(people.teammate).get(f"/jobs/new/?template={mine.pk}").status_code == 404
    assert edit.client.post(f"/templates/{everyones.pk}/delete/").status_code == 403


def check_script(tmp_path, data):
    (tmp_path / "job.sh").write_bytes(data)
    try:
        call_command("check_script", tmp_path / "job.sh", "--json", stdout=(output := StringIO()))
    except SystemExit as exit:
        return exit.code, json.loads(output.getvalue())
    return 0, json.loads(output.getvalue())


def test_check_script_needs_no_database(tmp_path):
    status, result = check_script(tmp_path, b"#!/bin/sh\r\n#SBATCH -t 5 --gres=gpu:t4:2\r\n")
    expected = {"name": None, "time_seconds": 300, "gpus_per_node": 2, "gpu_type": "t4", "array": None}

    assert (status, result["scheduler"]) == (0, "slurm")
    assert expected.items() <= result["components"][0].items()
    assert [(problem["line"], problem["severity"]) for problem in result["problems"]] == [(1, "warning")]


@pytest.mark.parametrize("data", [b"#!/bin/sh\n#SBATCH --nope\n", b"\0", b""])
def test_check_script_exits_1_on_an_error(tmp_path, data):
    status, result = check_script(tmp_path, data)
    assert (status, result["problems"][0]["severity"]) == (1, "error")


def test_submitting_the_same_script_after_back_says_that_it_is_a_second_job(login, as_user):
    client, form = as_user(login.user), {"script": "#!/bin/bash\ntrue\n", "anyway": 1}
    pages = [client.post("/jobs/new/", form | {"page": drawn * 32}, follow=True).text for drawn in "12"]
    assert ["This is a second job" in page for page in pages] == [False, True]
