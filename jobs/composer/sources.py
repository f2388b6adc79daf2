"""Where a draft's first text comes from. A source that cannot be opened is an error: nothing stands in for it."""

import posixpath
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.models import User
from clusters.schedulers import dialects_in
from jobs import folders
from jobs.composer import moving, next_run
from jobs.composer.blocks import ExitRecord
from jobs.composer.checks.schedulers import form_for
from jobs.composer.composition import Composer
from jobs.composer.next_run import arrays, recovery, review
from jobs.composer.starters import STARTERS, write_starter
from jobs.models import Draft, Job, JobTemplate
from jobs.submission import script_text


def cluster_of(user: User, query: QueryDict) -> str | None:
    """A job or a draft opens on its own cluster, where its folder and files are."""
    for name, own in (("job", Job.objects.visible_to(user)), ("draft", user.drafts)):
        slugs = own.filter(pk=_uuid(query.get(name))).values_list("cluster__slug", flat=True)
        if name in query and (slug := slugs.first()):
            return str(slug)
    return query.get("cluster")


def first_draft(composer: Composer, query: QueryDict) -> Draft:
    """From the address of the composer's page. Raises ValidationError or ClusterError."""
    login = composer.context.login
    draft = Draft(user=login.user, cluster=login.cluster)
    if "draft" in query:
        return _reopened(composer, _draft(login.user.drafts.filter(cluster=login.cluster), query["draft"]), draft)
    if "move" in query:
        other = _draft(login.user.drafts.select_related("cluster"), query["move"])
        draft.script_name, draft.directory = other.script_name, other.directory
        take_text(composer, draft, _moved(composer, other))
    elif "file" in query:
        open_on_cluster(composer, draft, query.get("file", ""))
    elif "job" in query:
        job = get_object_or_404(Job.objects.visible_to(login.user), pk=_uuid(query["job"]), cluster=login.cluster)
        _from_job(composer, draft, job)
        if how := query.get("with"):
            draft.script = next_run.adjusted(composer, draft.script, job, how)
    elif "template" in query:
        number = query.get("template", "")[:18]
        template = get_object_or_404(JobTemplate.objects.visible_to(login.user), pk=number if number.isdecimal() else 0)
        take_text(composer, draft, template.script)
    elif (starter := query.get("starter", "serial")) in STARTERS:
        draft.script = write_starter(composer, starter)
    else:
        raise ValidationError(_("There is no such template. Choose one from the Templates menu."))
    if (partition := query.get("partition")) in composer.context.offers:
        draft.script = composer.set_fields(draft.script, 0, {"partition": partition})
    if (seconds := query.get("seconds", "")).isdecimal() and int(seconds[:9]) > 0:
        draft.script = composer.set_fields(draft.script, 0, {"time_seconds": int(seconds[:9])})
    if query.get("size") in composer.context.sizes:
        fields = form_for(composer.context, composer.context.read(draft.script).components[0]).change("size", query)
        draft.script = composer.set_fields(draft.script, 0, fields)
    return draft


def take_text(composer: Composer, draft: Draft, text: str) -> bool:
    """The one way into a draft for text from elsewhere. Returns whether line ends or a byte-order mark were removed."""
    script = script_text.tidy(text)
    draft.script = composer.adopt(script)
    return script != text


def open_on_cluster(composer: Composer, draft: Draft, path: str) -> bool:
    """It keeps its file name, and is submitted from its own folder, as it would be from a shell."""
    converted = take_text(composer, draft, folders.read_script(composer.context.login, path))
    draft.script_name, draft.directory = script_text.file_name(path), posixpath.dirname(path) or "~"
    return converted


def _reopened(composer: Composer, kept: Draft, new: Draft) -> Draft:
    had_record = composer.find(kept.script, ExitRecord.name)
    take_text(composer, kept, kept.script)
    if not had_record:  # Its author took it out.
        kept.script = composer.remove_block(kept.script, ExitRecord.name)
    kept.opened_at = new.opened_at
    return kept


def _moved(composer: Composer, draft: Draft) -> str:
    # A script that was pasted, and not yet converted, is not in its cluster's dialect.
    written_for = dialects_in(draft.script)
    source = written_for[0] if len(written_for) == 1 else draft.cluster.dialect
    # Each scheduler has its own way to rerun some of an array's tasks, so that block is written again.
    rerun, script = arrays.rerun_in(composer, draft.script), review.confirm(draft.script)
    try:
        script = moving.convert(composer, arrays.widened(composer, script, rerun, source) if rerun else script, source)
        return review.add(arrays.narrowed(composer, script, rerun) if rerun else script, review.of(draft.script))
    except ValueError as error:
        raise ValidationError(_("The script could not be converted: %(error)s") % {"error": error}) from None


def _from_job(composer: Composer, draft: Draft, job: Job) -> None:
    sent = job.submission if job.from_portal else recovery.recover(composer, job)
    take_text(composer, draft, sent.script)
    draft.script_name, draft.directory = sent.script_name, folders.as_typed(sent.directory)
    before, after = (composer.context.read(script).components for script in (sent.script, draft.script))
    resized = [old.size for old, new in zip(before, after, strict=False) if old.size and old.options != new.options]
    doubt = _("The size %(name)s stands for other resources now than it did for that job.")
    draft.script = review.add(draft.script, review.Review(doubts=[doubt % {"name": name} for name in resized]))


def _draft(drafts: QuerySet[Draft], pk: object) -> Draft:
    if draft := drafts.filter(pk=_uuid(pk)).first():
        return draft
    raise ValidationError(_("That draft is gone, as only your latest are kept. If it ran, look under Past jobs."))


def _uuid(text: object) -> UUID:
    try:
        return UUID(str(text))
    except ValueError:
        return UUID(int=0)
