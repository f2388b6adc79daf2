"""Recognises the hidden folders that the portal itself makes, whose names would tell their owner nothing."""

import re

from django.db import models
from django.utils.translation import gettext_lazy as _

from files.remote.run import STAGING_PREFIX, TRASH_PREFIX


class Purpose(models.TextChoices):
    TRASH = "trash", _("Your trash")
    OTHERS_TRASH = "others_trash", _("Someone else's trash")
    UPLOAD = "upload", _("Unfinished upload")
    OPERATION = "operation", _("Unfinished copy or archive")
    PORTAL = "portal", _("Kept by the portal")


def purpose_of(folder: str, uid: int | None) -> Purpose | None:
    """`uid` is the reader's. Where that is not known, as under a shared login, any trash is theirs."""
    names = {
        Purpose.TRASH: rf"\.cluster-portal/trash|{re.escape(TRASH_PREFIX)}{'[0-9]+' if uid is None else uid}",
        Purpose.OTHERS_TRASH: rf"{re.escape(TRASH_PREFIX)}[0-9]+",
        Purpose.UPLOAD: r"\.upload-[0-9a-f]{16,32}",
        Purpose.OPERATION: rf"{re.escape(STAGING_PREFIX)}[0-9a-f-]{{36}}",
        Purpose.PORTAL: r"\.cluster-portal",
    }
    return next((purpose for purpose, name in names.items() if re.search(rf"/(?:{name})\Z", folder)), None)
