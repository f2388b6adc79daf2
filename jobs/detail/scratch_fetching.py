"""Fetches what a job left in a node's scratch, by a job on that node. Not everyone has a shell to do it from."""

import shlex

from clusters.schedulers.values import FINAL_STATES
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.detail.scratch import Record
from jobs.models import Job, Submission
from jobs.submission.services import submit_job

SECONDS = 60 * 60


def fetch(job: Job, record: Record) -> Job:
    """While one fetch of a folder is unfinished, asking again gives that one."""
    key = f"fetch-{job.pk}-{record.name}-"
    earlier = Submission.objects.filter(user=job.login.user, idempotency_key__startswith=key)
    if unfinished := earlier.exclude(job__state__in=FINAL_STATES).first():
        return unfinished.job
    script = _script(job, record)
    return submit_job(job.login.user, job.cluster, script, record.home, key=f"{key}{earlier.count()}")


def _script(job: Job, record: Record) -> str:
    composer = Composer(ComposerContext(job.login))
    node = job.cluster.nodes.filter(name=record.node).first()
    # The node may be that of another component, and a queue that the job was routed to may take no jobs directly.
    reaching = node.partitions if node and node.partitions else [job.partition]
    offers = [offer for offer in composer.context.open_offers if offer.name in reaching]
    offer = min(offers, key=lambda one: one.name != job.partition, default=None)
    fields = {
        "name": "fetch-scratch",
        "account": job.account or None,
        "node_list": composer.context.dialect.node_to_request(record.node),
        **composer.context.dialect.joined_output,
    }
    script = composer.set_fields("#!/bin/bash\n\n", 0, fields)
    if offer:
        script = composer.set_fields(script, 0, {"partition": offer.name})
    script = _within_limits(composer, script, job)
    done = ["printf", r"%s\n", f"Copied to {record.fetched_to}"]
    return f"{composer.adopt(script)}{shlex.join(record.copy_command)} && {shlex.join(done)}\n"


def _within_limits(composer: Composer, script: str, job: Job) -> str:
    """It keeps the job's QOS, as the partition may take no other."""
    context = composer.context
    if job.qos and job.qos in context.qos_choices(context.read(script).components[0]):
        script = composer.set_fields(script, 0, {"qos": job.qos})
    seconds = context.time_allowed(context.read(script).components[0], SECONDS)
    return composer.set_fields(script, 0, {"time_seconds": seconds})
