"""A file's page: previews, following, and the way to a job or to JupyterLab."""

from urllib.parse import parse_qs, urlsplit

import pytest

from interactive.models import Session
from jobs.models import Job
from tests.integration.folder_driver import Folder
from tests.support import HOSTILE


@pytest.fixture
def home(lab, member, as_user, api):
    return Folder(lab, member, as_user(member.user), api(member.user))


def test_a_preview_is_one_click_from_the_editor_or_says_why_there_is_none(home):
    home.sh("printf 'name;n\r\n<b>x;1\r\n' >a.CSV; touch new.md; yes a,b | head -c 2M >big.csv; truncate -s 9G big.*")
    home.sh("truncate -s 9G big.{ipynb,pdf,png,svg,xlsx}; echo '{' >bad.ipynb; mkfifo pipe.md")
    page = home.get("a.CSV").text
    assert ("<td>&lt;b&gt;x</td>" in page, 'view=text">Edit' in page, "<textarea" in page) == (True, True, False)
    saved = home.edit("a.CSV")("name;n\ny;2\n")
    assert ("<textarea" in saved.text, "<td>y</td>" in home.get("a.CSV").text) == (True, True)
    assert "<textarea" in home.get("new.md").text
    for name, words in {
        "big.csv": "Only the first rows",
        "bad.ipynb": "damaged",
        "pipe.md": "not a regular file",
        **{f"big.{suffix}": "previewed only up to" for suffix in ("ipynb", "pdf", "png", "svg", "xlsx")},
    }.items():
        assert words in home.get(name).text, name

    home.sh("echo '*a* <script>' >a.md")
    table, text = (home.api.get(home.api_url("preview", name)).json() for name in ("a.CSV", "a.md"))
    assert (table["tables"][0]["header"], table["tables"][0]["rows"]) == (
        ["name", "n"],
        [{"number": 2, "cells": ["y", "2"]}],
    )
    assert text["blocks"][0]["html"].startswith("<p><em>a</em> </p>")
    refused = [home.api.get(home.api_url("preview", name)) for name in ("big.pdf", "bad.ipynb", "", "missing.md")]
    assert [answer.status_code for answer in refused] == [400, 400, 400, 404]


def test_a_log_is_followed_through_cut_characters_truncation_and_rotation(home):
    home.sh("yes 銀河銀河 | head -n 9000 >log; printf a >>log")
    screen = home.get("log", "log").context["screen"]
    assert ("\ufffd" in screen["text"], screen["line"]) == (False, "a")

    def after(change):
        home.sh(change)
        screen.update(home.get("log", "log/new", offset=screen["next"]).json())
        return screen["text"], screen["line"]

    assert after(r"printf '\xe9\x8a' >>log") == ("", "a")
    assert after(r"printf '\x80\n\e[31m50%%\r99%%' >>log") == ("a銀\n", "99%")
    restarted = "\n[The file was truncated or replaced. This is its new start.]\n"
    assert after("echo one >log") == (f"{restarted}one\n", "")
    assert after("echo longer than before >log") == (f"{restarted}longer than before\n", "")
    assert "does not exist" in after("mv log log.1")[1]
    assert after("cp log.1 log") == (f"{restarted}longer than before\n", "")
    assert after("echo two >>log") == ("two\n", "")

    first = home.api.get(home.api_url("log", "log", offset=19))
    home.sh("echo three >>log")
    second = home.api.get(home.api_url("log", "log", offset=first["X-Next-Offset"], mark=first["X-Mark"]))
    home.sh("seq 99 >log")
    third = home.api.get(home.api_url("log", "log", offset=second["X-Next-Offset"], mark=second["X-Mark"]))
    assert [(answer.text[:6], answer["X-Restarted"]) for answer in (first, second, third)] == [
        ("two\n", "false"),
        ("three\n", "false"),
        ("1\n2\n3\n", "true"),
    ]
    assert [home.api.get(home.api_url("log", path)).status_code for path in ("missing", "")] == [404, 400]


def test_a_script_is_submitted_once_from_its_own_folder(home, lab):
    lab.run("poll")
    home.sh(r"printf '\xef\xbb\xbf#!/bin/bash\r\n#SBATCH -J mine\r\necho $PWD ${0:0:1}\r\n' >run.sh")
    home.sh(r"printf '#!/bin/bash\n#PBS -l select=1:ncpus=2\ntrue\n' >other.pbs; cp /bin/true binary.sh")
    assert "Submit this script" in home.get("run.sh").text
    first, second = (home.post("submit", "run.sh", key="page") for _double_click in range(2))
    lab.send()
    job = lab.until(Job.objects.get(), "completed", "follow")
    assert (first.url, second.url, job.name) == (job.get_absolute_url(), job.get_absolute_url(), "mine")
    assert (lab.output(job).split()[0], job.submission.script_name) == (home.folder, "run.sh")
    assert "Windows line endings" in home.client.get(first.url).text

    composer = home.client.get(home.post("submit", "other.pbs", key="page").url)
    assert ("not submitted. This script is for PBS" in composer.text, "Convert it" in composer.text) == (True, True)
    for name, words in {"other.pbs": "is for PBS", "binary.sh": "binary file", "": "not a regular file"}.items():
        assert words in home.api.post("/api/v1/files/submit/", home.place(name)).json()["detail"]
    assert Job.objects.count() == 1

    def by_api():
        body = home.place("other.pbs", despite_errors=True)
        return home.api.post("/api/v1/files/submit/", body, headers={"Idempotency-Key": "k"}).json()["id"]

    assert (by_api() == by_api(), Job.objects.count()) == (True, 2)


def test_jupyterlab_opens_at_the_notebook_in_a_session_that_can_reach_it(home, lab, settings):
    settings.PORTAL_APPS_URL = "http://*.localhost"
    lab.run("poll")
    home.sh('mkdir -p "in/a b" in/.hidden; touch "in/a b/#1.ipynb" in/.hidden/it.ipynb in/notes "$1"', HOSTILE)

    def way_to(path):
        address = urlsplit(home.get(path, "jupyterlab").url)
        return address.path, parse_qs(address.query)["next"][0]

    assert way_to("in/a b/#1.ipynb") == ("/apps/jupyterlab/", "/lab/tree/%231.ipynb")
    assert "Open JupyterLab here" in home.get(HOSTILE).text
    address = home.get("in", "jupyterlab").url
    form = home.client.get(address).context["form"]
    started = home.client.post(address, {name: form[name].value() for name in ("key", "seconds", "folder")})
    session = Session.objects.get().get_absolute_url()

    assert started.url == f"{session}?next=%2Flab"
    assert way_to("in/a b/#1.ipynb") == (session, "/lab/tree/a%20b/%231.ipynb")
    assert way_to("in/notes") == (session, "/lab")
    assert way_to("in/.hidden/it.ipynb")[0] == way_to("")[0] == "/apps/jupyterlab/"
