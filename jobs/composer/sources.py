"""Where a draft's first text comes from."""

import posixpath
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from clusters.schedulers import dialects_in
from jobs import folders, next_run, script_text
from jobs.composer import moving
from jobs.composer.composition import Composer
from jobs.composer.forms import form_for
from jobs.composer.starters import STARTERS, write_starter
from jobs.models import Draft, Job, JobTemplate


def first_draft(composer: Composer, query: QueryDict) -> Draft:
    """From the address of the composer's page. Raises ValidationError or ClusterError."""
    login = composer.bench.login
    draft = Draft(user=login.user, cluster=login.cluster)
    if kept := _draft(login.user.drafts.filter(cluster=login.cluster), query.get("draft")):
        kept.opened_at = draft.opened_at
        return kept
    if other := _draft(login.user.drafts.select_related("cluster"), query.get("move")):
        draft.script_name, draft.directory = other.script_name, other.directory
        draft.script = _moved(composer, other)
    elif path := query.get("file"):
        open_on_cluster(composer, draft, path)
    elif "job" in query:
        job = get_object_or_404(Job.objects.visible_to(login.user), pk=_uuid(query["job"]))
        _from_job(composer, draft, job)
        if how := query.get("with"):
            draft.script = next_run.adjusted(composer, draft.script, job, how)
    elif (number := query.get("template", "")).isdecimal():
        template = get_object_or_404(JobTemplate.objects.visible_to(login.user), pk=number[:18])
        draft.script = composer.adopt(template.script)
    else:
        starter = query.get("starter", "")
        draft.script = write_starter(composer, starter if starter in STARTERS else "serial")
    if (partition := query.get("partition")) in composer.bench.offers:
        draft.script = composer.set_fields(draft.script, 0, {"partition": partition})
    if (seconds := query.get("seconds", "")).isdecimal() and int(seconds[:9]) > 0:
        draft.script = composer.set_fields(draft.script, 0, {"time_seconds": int(seconds[:9])})
    if query.get("size") in composer.bench.sizes:
        fields = form_for(composer.bench, composer.bench.read(draft.script).components[0]).change("size", query)
        draft.script = composer.set_fields(draft.script, 0, fields)
    return draft


def take_text(composer: Composer, draft: Draft, text: str) -> bool:
    """Returns whether line ends or a byte-order mark had to be converted."""
    script = script_text.tidy(text)
    draft.script = composer.adopt(script)
    return script != text


def open_on_cluster(composer: Composer, draft: Draft, path: str) -> bool:
    """It keeps its file name, and is submitted from its own folder, as it would be from a shell."""
    converted = take_text(composer, draft, folders.read_script(composer.bench.login, path))
    draft.script_name, draft.directory = script_text.file_name(path), posixpath.dirname(path) or "~"
    return converted


def _moved(composer: Composer, draft: Draft) -> str:
    # A script that was pasted, and not yet converted, is not in its cluster's dialect.
    written_for = dialects_in(draft.script)
    source = written_for[0] if len(written_for) == 1 else draft.cluster.dialect
    try:
        return script_text.tidy(moving.convert(composer, draft.script, source))
    except ValueError as error:
        raise ValidationError(_("The script could not be converted: %(error)s") % {"error": error}) from None


def _from_job(composer: Composer, draft: Draft, job: Job) -> None:
    if job.from_portal:
        sent = job.submission
        draft.script, draft.script_name, draft.directory = (
            sent.script,
            sent.script_name,
            folders.as_typed(sent.directory),
        )
    elif job.command:
        open_on_cluster(composer, draft, posixpath.join(job.directory, job.command))
        draft.directory = job.directory
    else:
        raise ValidationError(_("That job was submitted from a shell with no script file, so there is none to open."))


def _draft(drafts: QuerySet[Draft], pk: str | None) -> Draft | None:
    return drafts.filter(pk=_uuid(pk)).first() if pk else None


def _uuid(text: object) -> UUID:
    try:
        return UUID(str(text))
    except ValueError:
        return UUID(int=0)
