"""Why a folder was not shared, or is shared no longer."""

from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

CAUSES = {
    "gone": _("The folder is not there. It may have been moved or deleted, or its ACL removed."),
    "link": _("This is a link. Share the folder that it leads to: %(paths)s."),
    "no_acls": _("This file system has no ACLs, so a folder on it cannot be shared with chosen people."),
    "nfs4": _("This file system has NFSv4 ACLs, which the portal neither sets nor reads. Use nfs4_setfacl."),
    "no_python": _("Sharing needs python3, version 3.6 or newer, on the login node."),
    "not_yours": _("Only a folder's owner can share it."),
    "home": _("Your whole home cannot be shared, since it holds your keys and settings."),
    "settings": _("That would open your keys or settings: %(paths)s."),
    "unknown": _("The cluster does not know that login or group."),
    "overlap": _("You already share %(paths)s with them, and one of these folders is inside the other."),
    "blocked": _("They cannot pass through %(paths)s, and you cannot change that."),
    "exposes": _("They would have to pass through the folders above it, and could then also open %(paths)s."),
    "private": _(
        "They would have to pass through %(paths)s, which is private, and could then open files that you put there "
        "later. Share a folder outside it."
    ),
    "umask": _(
        "A way through %(paths)s would also let them read the files that you make there later, because of your umask."
    ),
    "inherits": _(
        "A way through %(paths)s would also let them read the files that you make there later, "
        "because of its default ACL."
    ),
    "mask": _("The ACL mask of %(paths)s would have to rise, which would give someone else more access too."),
    "hard_link": _("These files have other names outside the folder, which would be opened too: %(paths)s."),
    "failed": _("The cluster refused: %(message)s."),
    "shut": _(
        "They cannot get in now, since the permissions of %(paths)s have changed. Share it again to let them in."
    ),
    "unlinked": _("That login no longer belongs to the person to whom it was linked."),
    "closed": _("Their account was closed. If it is reopened, you can share the folder again."),
    "left": _("You are no longer a member of this project, or it no longer has that Unix group."),
}


def explain(reason: dict[str, Any]) -> str:
    paths = ", ".join(reason.get("paths", []))
    if reason.get("more"):
        paths = gettext("%(paths)s and %(count)d more") % {"paths": paths, "count": reason["more"]}
    return str(CAUSES[reason["cause"]]) % {"paths": paths, "message": reason.get("message", "")}
