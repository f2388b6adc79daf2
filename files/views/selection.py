"""What can be done to the entries that are selected in a folder."""

from urllib.parse import unquote

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from accounts.authentication import SignedInRequest
from clusters.shell import ClusterError, ReplyLost
from clusters.words import trouble
from files import changes
from files.paths import RemotePath
from files.views.pages import PAGE_SIZE
from files.views.places import at_place


@require_POST
@at_place
def delete(request: SignedInRequest, folder: RemotePath) -> HttpResponse:
    """It stops at the first entry that cannot be deleted, and says how far it came."""
    selected, count = _selected(request, folder), 0
    try:
        for place, is_folder in selected:
            changes.delete(place, may_be_folder=is_folder)
            count += 1
    except ValidationError as problem:
        messages.error(request, problem.messages[0])
    except ReplyLost:
        words = _(
            "The cluster has not confirmed that %(path)s is deleted, and may still be deleting it. Check in a minute."
        )
        messages.warning(request, words % {"path": selected[count][0]})
    except ClusterError as error:
        messages.error(request, trouble.in_words(error))
    if not selected:
        messages.warning(request, _("Select at least one file or folder first."))
    if count:
        messages.success(request, ngettext("%d entry is deleted.", "%d entries are deleted.", count) % count)
    return redirect(folder)


def _selected(request: SignedInRequest, folder: RemotePath) -> list[tuple[RemotePath, bool]]:
    """Names come percent-encoded, because a browser rewrites the line breaks in a form. A folder's ends in a slash."""
    values = dict.fromkeys(request.POST.getlist("entry"))
    names = [(unquote(value.removesuffix("/")), value.endswith("/")) for value in values]
    if len(names) > PAGE_SIZE or any("/" in name or name in ("", ".", "..") for name, _is_folder in names):
        raise ValidationError(_("Select entries from one page of this folder. Nothing was deleted."))
    return [(folder.named(f"./{name}"), is_folder) for name, is_folder in names]
