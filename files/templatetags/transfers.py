from typing import Any

from django import template
from django.conf import settings
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.translation import gettext as _

from files.models import Upload
from files.paths import RemotePath
from files.transfers.orders import MAX_BATCH_ENTRIES

register = template.Library()


@register.simple_tag(takes_context=True)
def unfinished_uploads(context: template.RequestContext) -> list[tuple[Upload, RemotePath]]:
    uploads = Upload.objects.visible_to(context["user"]).select_related("login__cluster")
    return [(upload, RemotePath(upload.login, upload.home, upload.path)) for upload in uploads]


@register.simple_tag
def upload_settings() -> dict[str, Any]:
    """For the panel's script, which fills in the braces."""
    most = settings.PORTAL_MAX_UPLOAD_BYTES
    return {
        "batch": reverse("api:file-transfer-batch"),
        "uploads": reverse("api:upload-list"),
        "most": most,
        "batchEntries": MAX_BATCH_ENTRIES,
        "words": {
            "amount": _("{sent} of {size}"),
            "figures": _("{sent} of {size}, at {speed}/s. Time left: {left}"),
            "queued": _("Waiting for the uploads before it."),
            "finished": _("Finished. Uploaded: {done} of {all}."),
            "cancelled": _("Cancelled. What had arrived whole stays on the cluster."),
            "retrying": _("{trouble} Trying again…"),
            "lost": _("The portal is not answering."),
            "signedOut": _("You have been signed out. Sign in again in another tab, and then choose Retry."),
            "unreadable": _("Your browser cannot read it. If it has changed since you chose it, choose it again."),
            "tooLarge": _("It is over %(most)s. Use rsync.") % {"most": filesizeformat(most)},
        },
    }
