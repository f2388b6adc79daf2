"""What is checked before a file is read."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.ssh.sftp import Entry
from files.paths import RemotePath


def require_regular(place: RemotePath, entry: Entry) -> None:
    if not entry.is_file:
        raise ValidationError(
            _("%(path)s is not a regular file. It may be a pipe, a device or a folder.") % {"path": place}
        )
