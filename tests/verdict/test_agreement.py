"""The portal's verdict on generated requests, against what Slurm does with them on generated sites.

PORTAL_TEST_THOROUGH=1 tries 2,100 pairs. PORTAL_TEST_SEEDS=40-49 tries those sites instead.
"""

import os
from collections import Counter

import pytest

from clusters.models import Login
from clusters.schedulers import indices
from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm.policy import Outcome, judge
from clusters.snapshot import policy
from jobs.detail.verdicts import verdict_on_queued
from jobs.models import Job
from tests.integration.conftest import Lab, running_sandbox
from tests.verdict.bed import Bed
from tests.verdict.corners import Corners
from tests.verdict.sites import Site

IS_THOROUGH = os.environ.get("PORTAL_TEST_THOROUGH") or os.environ.get("PORTAL_TEST_SEEDS")
SEEDS = [seed for run in indices.runs(os.environ.get("PORTAL_TEST_SEEDS", "0-6")) for seed in run]
# Even a small share of these has jobs that run, wait and are refused, on each version of Slurm.
QUICK_SEEDS = [0, 4]
ISLANDS, ROUNDS = (50, 6) if IS_THOROUGH else (16, 3)

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="It needs several Unix users.")


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("verdict")) as sandbox:
        yield sandbox


class Trials:
    def __init__(self, bed, site, django_user_model):
        lab = bed.lab
        self.lab, self.bed, self.site = lab, bed, site
        self.bed.install(self.site)
        for name in self.site.users:
            user = django_user_model.objects.create(username=name, email=f"{name}@example.org")
            Login.objects.update_or_create(cluster=lab.cluster, user=user, defaults={"name": name, "groups": [name]})
        lab.configure(version=self.bed.release)
        self.read("catalog")
        self.logins = {login.name: login for login in Login.objects.select_related("cluster")}
        self.outcomes, self.disagreements = [], []

    def read(self, routine):
        assert self.lab.run(routine) == ""
        self.lab.cluster.refresh_from_db()

    def verdict(self, request):
        cluster = self.lab.cluster
        [asked] = cluster.dialect.read(request.script, Flavour(cluster.version)).components
        return judge(policy.site_of(cluster), policy.person_of(self.logins[request.user]), asked)

    def says_never(self, request, job_id):
        """What its page says: if it came through the portal, and if it came from a shell."""
        cluster = self.lab.cluster
        entry = cluster.queue.get(number=job_id)
        names = ("account", "partition", "qos", "nodes", "cpus", "gpus", "memory_mib", "time_limit", "reason")
        job = Job(cluster=cluster, login=self.logins[request.user], **{name: getattr(entry, name) for name in names})
        job.owner = request.user
        return [verdict_on_queued(job, script).outcome is Outcome.NEVER for script in (request.script, "")]

    def round(self):
        """A pending job "waits" if it starts once all the others have gone. Otherwise it "never" starts."""
        bed, islands = self.bed, self.site.islands
        bed.submit(self.site.load())
        load, stuck = bed.settle()
        bed.cancel(stuck)
        self.read("poll")

        requests = [island.request() for island in islands]
        verdicts = [self.verdict(request) for request in requests]
        replies = bed.submit(requests)
        started, pending = bed.settle()
        self.read("poll")
        on_page = {job: self.says_never(own, job) for own, job in zip(requests, replies, strict=True) if job in pending}
        given = {str(job.number): f"{job.node_list}, {job.cpus} cores" for job in self.lab.cluster.queue.all()}

        bed.cancel(load)
        bed.set_state(self.site.lines("down"), "UP")
        started_later, stuck = bed.settle()
        bed.cancel([reply for reply in replies if reply.isdigit()])
        bed.set_state(self.site.lines("down"), "DOWN")

        for island, request, verdict, reply in zip(islands, requests, verdicts, replies, strict=True):
            if not reply.isdigit():
                real = Outcome.REFUSED
            else:
                real = Outcome.RUNS if reply in started else Outcome.WAITS if reply in started_later else Outcome.NEVER
            self.outcomes.append(real.value)
            details = pending.get(reply, reply), stuck.get(reply), given.get(reply)
            said = f"{island.name} {request}: Slurm {real} {details}"
            if verdict.outcome is not real:
                self.disagreements.append(f"{said}, the portal {verdict}")
                continue
            # Without the script, a page may miss that a job will never start. It must not say so wrongly.
            with_script, without = on_page.get(reply, (False, False))
            if with_script != (real is Outcome.NEVER) or without > with_script:
                self.disagreements.append(f"{said}, its page says never: {with_script}, {without}")


@pytest.mark.parametrize("seed", SEEDS if IS_THOROUGH else QUICK_SEEDS)
def test_the_portal_and_slurm_agree_on_every_request(sandbox, transactional_db, people, django_user_model, seed):
    bed = Bed(Lab(sandbox, people.professor))
    trials = Trials(bed, Site(seed, ISLANDS, bed.version), django_user_model)
    for _round in range(ROUNDS):
        trials.round()

    print(f"Slurm {trials.lab.cluster.version}, site {seed}, {trials.site.settings}: {dict(Counter(trials.outcomes))}")
    print(*trials.disagreements, sep="\n")
    assert len(trials.disagreements) == 0
    assert set(trials.outcomes) >= {"runs", "waits", "refused"}


def test_they_agree_on_the_corners_that_few_seeds_reach(sandbox, transactional_db, people, django_user_model):
    bed = Bed(Lab(sandbox, people.professor))
    site = Corners(bed.release)
    trials = Trials(bed, site, django_user_model)
    trials.round()

    assert trials.disagreements == []
    assert dict(zip(site.expected, trials.outcomes, strict=True)) == site.expected
