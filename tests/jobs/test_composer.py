import pytest

from accounts.models import Membership
from jobs.models import Job

FORM = {"name": "run", "partition": "batch", "commands": "echo one\r\necho two", "nonce": "n", "submit": ""}


@pytest.fixture
def compose(login, as_user):
    client = as_user(login.user)
    return lambda **fields: client.post("/jobs/new/", FORM | fields)


def test_what_is_previewed_is_what_is_submitted(compose, login, as_user):
    fields = {"partition": "gpu", "time": "1h 30m", "memory": "1.5 GB", "gpus": "2", "gpu_type": "a100"}
    preview = as_user(login.user).post("/jobs/new/lab/preview/", FORM | fields).context["script"]
    compose(**fields)

    assert Job.objects.get().submission.script == preview
    assert preview.splitlines() == [
        "#!/bin/bash",
        "#SBATCH --job-name=run",
        "#SBATCH --partition=gpu",
        "#SBATCH --account=general",
        "#SBATCH --time=01:30:00",
        "#SBATCH --mem=1536M",
        "#SBATCH --gres=gpu:a100:2",
        "",
        "echo one",
        "echo two",
    ]


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("partition", "nope", "no partition “nope”"),
        ("partition", "astro", "that you may use"),
        ("name", "a\n#SBATCH --account=astro", "one line"),
        ("time", "1:30", "such as 30m"),
        ("time", "2d", "at most 1 d"),
        ("memory", "16", "with its unit"),
        ("memory", "1T", "at most 64G"),
        ("gpus", "1", "no such GPUs"),
        ("nodes", "2", "at most 1"),
    ],
)
def test_bad_input_is_explained_at_its_field_and_the_commands_are_kept(compose, field, value, message):
    response = compose(**{field: value})

    assert message in response.context["form"].errors[field][0]
    assert "echo two</textarea>" in response.text
    assert not Job.objects.exists()


def test_a_member_gets_the_projects_account(compose, login, astro):
    Membership.objects.create(project=astro, user=login.user, state="active")
    compose(partition="astro")
    assert "#SBATCH --account=astro\n" in Job.objects.get().submission.script


def test_a_double_click_makes_one_job_and_a_change_makes_another(compose):
    assert compose().url == compose().url != compose(name="other").url
    assert Job.objects.count() == 2


def test_the_exit_record_is_added_only_where_there_is_no_history(compose, login):
    login.cluster.keeps_history = False
    login.cluster.save()
    compose()
    assert "exit record" in Job.objects.get().submission.script
