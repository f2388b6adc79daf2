import pytest
from django.template.loader import render_to_string
from django.test import RequestFactory

from clusters.powers.gate import HasPower
from clusters.shell import NotSent
from clusters.words import trouble
from jobs.models import Job, Submission


def test_someone_with_special_rights_is_not_told_that_the_cluster_is_down():
    words = trouble.in_words(HasPower("It may use sudo."))
    assert "needs a key from you" in words
    assert "cannot be reached" not in words


def test_any_other_failure_gives_its_cause():
    assert trouble.in_words(NotSent("refused")) == "The cluster cannot be reached just now: refused"


@pytest.mark.parametrize("panel", ["_output", "_way_in", "_command", "_scratch", "composer/_folders"])
def test_each_panel_gives_that_cause(login, panel):
    job = Job.objects.create(cluster=login.cluster, login=login, state="running")
    Submission.objects.create(job=job, user=login.user, script="true", script_name="job.sh", directory="~")
    context = {"job": job, "cluster": login.cluster, "error": HasPower("It may use sudo.")}
    page = render_to_string(f"jobs/{panel}.html", context, RequestFactory().get("/"))
    assert ("needs a key from you" in page, "cannot be reached" in page) == (True, False)
