"""Jobs that wait for others. Slurm and PBS both write these as KIND:ID:ID,KIND:ID."""

import re
from collections.abc import Callable, Collection
from functools import partial

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from clusters.models import Login
from clusters.schedulers.scripts import Component, Problems
from clusters.schedulers.values import JobState
from clusters.snapshot.visibility import QueueReader
from jobs.composer.context import ComposerContext
from jobs.models import Job

KINDS = {"afterok": _("succeed"), "afterany": _("end in any way"), "afternotok": _("fail")}
CLAUSE = re.compile(r"(afterok|afterany|afternotok)((?::[\w+.\[\]@-]+)+)", re.ASCII)
MAX_CHECKED = 50


def split(dependency: str | None) -> tuple[str, list[str], str]:
    """The kind and ids of the first clause, which the form shows, and whatever follows it."""
    if clause := CLAUSE.match(dependency or ""):
        return clause[1], clause[2].split(":")[1:], clause.string[clause.end() :]
    return "afterok", [], f",{dependency}" if dependency else ""


def repick(dependency: str | None, kind: str, picked: list[str], listed: Collection[str]) -> str | None:
    """Ids that the form did not list, and later clauses, stay."""
    _kind, ids, rest = split(dependency)
    ids = list(dict.fromkeys([job_id for job_id in ids if job_id not in listed or job_id in picked] + picked))
    return (f"{':'.join([kind, *ids])}{rest}" if ids else rest[1:]) or None


def check(context: ComposerContext, component: Component, problems: Problems, patch: Callable[..., str]) -> None:
    """Slurm takes any dependency on a job that it has forgotten as met, and PBS takes it as failed."""
    dependency, line = component.dependency or "", component.line_of("dependency")
    wanted = [(kind, job_id) for kind, ids in CLAUSE.findall(dependency) for job_id in ids.split(":")[1:]][:MAX_CHECKED]
    for kind, job_id in wanted:
        fix = partial(patch, dependency=_without(dependency, job_id))
        number = re.sub(r"\D.*", "", job_id)[:18]
        job = _own_job(context.login, job_id)
        if job is None:
            reader = QueueReader(context.cluster, context.login.user)
            # Where jobs are private, a warning or its absence would tell whether someone else's is in the queue.
            if reader.sight.all_jobs and not reader.entries.filter(number=int(number or 0)).exists():
                problems.warn(line, f"dependency_unknown_to_{context.dialect.name}", fix, job=job_id)
        elif job.is_final:
            if "?" in dependency:
                continue  # Any one of the alternatives will do.
            is_met = kind == "afterany" or (kind == "afterok") == (job.state == JobState.COMPLETED)
            report = (
                partial(problems.warn, line, "dependency_met")
                if is_met
                else partial(problems.error, line, "dependency_failed")
            )
            report(fix, job=job_id, state=job.get_state_display(), kind=kind)


def cancelled_parent(job: Job) -> Job | None:
    """PBS leaves a job waiting for ever when the one that it depends on is deleted before it starts."""
    clauses = CLAUSE.findall(job.reason) if job.state == JobState.PENDING else []
    parents = (_own_job(job.login, job_id) for _kind, ids in clauses for job_id in ids.split(":")[1:MAX_CHECKED])
    return next((p for p in parents if p and p.state == JobState.CANCELLED and not p.started_at), None)


def _own_job(login: Login, job_id: str) -> Job | None:
    """Slurm's ids may be followed by +MINUTES. PBS's may lack their server, or have it twice."""
    job_id = re.split(r"[+@.]", job_id[:100])[0]
    return Job.objects.filter(Q(scheduler_id=job_id) | Q(scheduler_id__startswith=f"{job_id}."), login=login).first()


def _without(dependency: str, job_id: str) -> str | None:
    rest = re.sub(rf":{re.escape(job_id)}(?=[:,?]|$)", "", dependency)
    return re.sub(r"(^|[,?])after\w+(?=[,?]|$)", "", rest).lstrip(",?") or None
