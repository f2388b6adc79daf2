"""Starting and ending a session, on a cluster that never answers."""

import shlex
import subprocess
from uuid import uuid4

import pytest

from accounts.models import AuditEvent
from clusters.schedulers.scripts import Flavour
from interactive.models import Session
from jobs.composer.sizes import refresh_proposals
from jobs.models import Job, JobSettings
from portal.site_file import SiteFileError, load_site
from tests.support import HOSTILE, mail_to


@pytest.fixture(autouse=True)
def _wildcard(settings):
    settings.PORTAL_APPS_URL = "https://*.apps.example.org"


@pytest.fixture
def start(login, api):
    client = api(login.user)

    def start(headers=None, **fields):
        body = {"cluster": "lab", "app": "jupyterlab", "minutes": 30} | fields
        return client.post("/api/v1/sessions/", body, headers=headers)

    return start


def limit(cluster, **keys):
    load_site({"clusters": [{"slug": cluster.slug, "jobs": keys}]})


def asked_of(answer):
    job = Job.objects.get(pk=answer.json()["job"])
    return job.cluster.dialect.read(job.submission.script, Flavour()).components[0]


def test_it_is_a_job_with_the_resources_chosen(start, cluster):
    refresh_proposals(cluster)
    answer = start(size="gpu_2", cpus=3)
    session, asked = answer.json(), asked_of(answer)
    assert (answer.status_code, session["state"]) == (202, "pending")
    assert session["url"] == f"https://{session['id'].replace('-', '')}.apps.example.org/"
    assert (asked.partition, asked.gpus_per_node, asked.cpus_per_task, asked.memory_mib) == ("gpu", 2, 3, 32768)
    assert (asked.time_seconds, asked.name) == (1800, "jupyterlab")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"cpus": 999}, "at most 32 cores"),
        ({"minutes": 481}, "at most 8 h"),
        ({"partition": "astro"}, "not one that you may use"),
        ({"app": "rstudio"}, "jupyterlab, vscode"),
        ({"environment": "conda"}, "environment_name"),
        ({"folder": "a\nb"}, "one line"),
    ],
)
def test_what_cannot_run_is_refused_in_words(start, fields, words):
    answer = start(**fields)
    assert (answer.status_code, words in answer.text, Job.objects.count()) == (400, True, 0), answer.text


def test_the_sites_limits_hold(start, cluster, login, api, as_user):
    limit(cluster, session_apps=["shell"], session_partitions=["gpu"], sessions_per_person=1)
    assert [start().status_code, start(app="shell", partition="batch").status_code] == [400, 400]
    by_hand = {"cluster": "lab", "script": "#!/bin/bash\n#SBATCH -t 5\n# cluster-portal: session\n"}
    assert "only in: gpu" in api(login.user).post("/api/v1/jobs/", by_hand).text
    assert asked_of(start(app="shell")).partition == "gpu"
    assert "as many sessions" in start(app="shell").text
    assert "as many sessions" in as_user(login.user).get("/apps/shell/").text


def test_sent_twice_it_starts_once_and_the_form_remembers(start, login, as_user):
    assert len({start({"Idempotency-Key": "a"}).json()["id"] for _ in range(2)}) == 1
    client, form = as_user(login.user), {"key": uuid4(), "seconds": "2h", "folder": "~/x", "memory_mib": "2G"}
    assert len({client.post("/apps/vscode/", form).url for _ in range(2)}) == 1
    shown = client.get("/apps/vscode/").context["form"]
    assert [shown[name].value() for name in ("seconds", "folder", "memory_mib")] == ["2h", "~/x", "2G"]
    assert Session.objects.count() == Job.objects.count() == 2


def test_without_a_wildcard_name_web_apps_say_what_to_set_and_the_rest_work(start, settings, login, as_user):
    earlier = start().json()
    settings.PORTAL_APPS_URL = ""
    assert "PORTAL_APPS_URL" in start().text
    assert "PORTAL_APPS_URL" in as_user(login.user).get("/apps/jupyterlab/").text
    assert Session.objects.get(pk=earlier["id"]).url == ""
    assert start(app="desktop").json()["url"].startswith(f"{settings.PORTAL_URL}/sessions/")


def test_staff_see_and_end_it_and_its_owner_is_told_why(start, people, as_user):
    job, staff = start().json()["job"], as_user(people.admin)
    assert "jupyterlab" in staff.get("/console/sessions/").text
    for _time in range(2):
        staff.post(f"/console/sessions/{job}/end/", {"reason": "The node is due for repair"})
    [mail] = mail_to(people.student.email)
    assert ("due for repair" in mail.body, Session.objects.get().state) == (True, "ended")
    assert AuditEvent.objects.get(action="session.ended").actor == people.admin


@pytest.mark.parametrize("environment", ["modules", "conda", "virtualenv", "container"])
def test_a_folder_and_an_environment_stay_text(start, environment, tmp_path):
    """The script runs for real, up to the relay, with stand-ins for the programs that it calls."""
    name = HOSTILE.replace(" \\ ", " ")
    (tmp_path / name / name / "bin").mkdir(parents=True)
    (tmp_path / name / name / "bin/activate").write_text('echo "${BASH_SOURCE%/bin/activate}"')
    (tmp_path / "etc/profile.d").mkdir(parents=True)
    (tmp_path / "etc/profile.d/conda.sh").touch()
    (tmp_path / "apptainer").write_text('#!/bin/sh\necho "$4"\n')
    (tmp_path / "apptainer").chmod(0o755)
    stand_ins = """
        module() { echo "${*:2}"; }
        conda() { [ "$1" = info ] && echo ~ || echo "$2"; }
        python3() { [[ $SESSION_APP != *apptainer* ]] || PATH=~:$PATH bash -c "$SESSION_APP"; }
    """
    typed = shlex.quote(name) if environment == "modules" else name
    job = Job.objects.get(pk=start(folder=name, environment=environment, environment_name=typed).json()["job"])
    done = subprocess.run(
        ["bash", "-c", stand_ins + job.submission.script],
        env={"HOME": tmp_path, "PATH": "/usr/bin"},
        capture_output=True,
    )
    assert (done.stdout.decode().strip(), done.stderr) == (name, b"")
    assert not list(tmp_path.rglob("pwned"))


def test_a_site_adds_an_app_or_changes_one_in_its_file(start, cluster):
    own = {"name": "mlflow", "title": "MLflow", "command": "mlflow ui -p $PORT", "listens": "port"}
    limit(cluster, apps=[own, {"name": "jupyterlab", "setup": "module load jupyter"}])
    scripts = [Job.objects.get(pk=start(app=app).json()["job"]).submission.script for app in ("mlflow", "jupyterlab")]
    assert ("mlflow ui" in scripts[0], "module load jupyter" in scripts[1], "jupyter-lab" in scripts[1]) == (True,) * 3
    for wrong, words in [
        ({"name": "rstudio"}, "a command"),
        (own | {"listens": "tcp"}, "listens"),
        (own | {"name": "A b"}, "name"),
    ]:
        with pytest.raises(SiteFileError, match=words):
            limit(cluster, apps=[wrong])
    assert len(JobSettings.of(cluster).apps) == 2
