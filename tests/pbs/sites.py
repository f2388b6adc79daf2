"""Changes the server's settings for one test, and puts them back."""

import re

import pytest

from jobs.composer.checks import script_checks
from jobs.composer.checks.pbs.obstacles import Queue, Verdict
from jobs.composer.checks.pbs.request import Request
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext

NO_JOBS = """
qselect | xargs -r qdel -W force
for try in 1 2 3 4 5 6 7 8 9 10; do
  ids=$(pbs_rstat -f | sed -n 's/^Resv ID: //p')
  [ -n "$ids" ] || break
  pbs_rdel $ids; sleep 1
done
"""
# A queue is not deleted while the history has a job of it.
NO_HISTORY = "qmgr -c 'set server job_history_enable = False'; qmgr -c 'set server job_history_enable = True'"
# What the server of docs/development.md has, where a test may change it.
ORDINARY = {
    "node a6500g10[0] resources_available.ngpus": "4",
    "queue pair started": "True",
    "queue proj_alpha acl_user_enable": "True",
    "queue proj_alpha acl_users": "user01",
    "server scheduling": "True",
}


class Site:
    def __init__(self, lab):
        self.lab, self.undo = lab, []

    def qmgr(self, *lines):
        for line in lines:
            verb, *words = re.split(r" [+-]?= ", line)[0].split()
            if verb == "create":
                self.undo.append(f"delete {words[0]} {words[1]}")
            elif (setting := " ".join(words)) in ORDINARY:
                self.undo.append(f"set {setting} = {ORDINARY[setting]}")
            else:
                self.undo.append(f"unset {setting}")
        self.lab.as_admin(" && ".join(f"qmgr -c '{line}'" for line in lines))

    def restore(self):
        undo = "; ".join(f"qmgr -c '{line}'" for line in dict.fromkeys(reversed(self.undo)))
        self.lab.as_admin(f"{NO_JOBS}\n{NO_HISTORY}\n{undo}\ntrue")
        self.undo = []

    def reserve(self, login, seconds_from_now, resources):
        """Gives its queue, once it is confirmed."""
        program = 'pbs_rsub -I 30 -R "$(date -d "+$1 seconds" +%Y%m%d%H%M.%S)" -D 1800 -l "$2"'
        answer = self.lab.typed_by(login, program, str(seconds_from_now), resources).text
        return answer.partition(".")[0] if " CONFIRMED" in answer else None

    def look(self, login):
        assert self.lab.run("poll") == ""
        self.lab.cluster.refresh_from_db()
        login.refresh_from_db()
        login.cluster = self.lab.cluster
        return ComposerContext(login)


@pytest.fixture
def site(pbs):
    site = Site(pbs)
    yield site
    site.restore()


def script_for(options):
    return f"#!/bin/bash\n#PBS {options}\nexec sleep 600\n"


def verdict_of(context, options):
    """The composer stops a job exactly when it is refused or would never start."""
    reading = script_checks.check(Composer(context), script_for(options))
    errors = [problem.code for problem in reading.problems if problem.severity == "error"]
    offer = context.offer_for(reading.components[0])
    verdict = Verdict.REFUSED
    if offer and offer.is_open:
        verdict = Queue(context, offer).verdict(Request(tuple(reading.components)))
    assert bool(errors) == (verdict in (Verdict.REFUSED, Verdict.NEVER_STARTS)), (options, errors, verdict)
    return verdict.value
