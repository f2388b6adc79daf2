"""The words for how a program of `remote` ended."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.shell import ClusterError, NotSent, ReplyLost
from clusters.ssh.programs import Message
from clusters.ssh.sftp import Cause
from files import writing
from files.paths import RemotePath

GAP, OTHER_VERSION, PAST_THE_END = "gap", "other-version", "past-the-end"
TOO_LARGE = "too-large"
CODES = {"missing": Cause.MISSING.name, "loop": Cause.MISSING.name, "denied": Cause.DENIED.name}


def problem_in(report: Message, asked: RemotePath) -> ValidationError | ClusterError:
    """A report may name another path than the one that was `asked` for, such as a folder on its way."""
    outcome, cause = str(report["outcome"]), str(report.get("cause") or "")
    place, copy = (asked / str(report.get(key) or ".") for key in ("path", "copy"))
    if outcome == "not-sent":
        return NotSent(cause)
    if outcome == "busy":
        return NotSent(_("An earlier request of this upload has not ended yet. Try again in a moment."))
    if outcome == "lost":
        return writing.unconfirmed(place, copy) if report.get("copy") else ReplyLost(cause)
    if outcome in list(writing.Outcome):
        return writing.refusal(writing.Outcome(outcome), place, copy, str(report.get("stamp", "")), cause)
    details = {"path": place, "cause": cause, "cluster": place.login.cluster, "number": report.get("number")}
    words = _words().get(outcome, _("The cluster refused that in %(path)s: %(cause)s"))
    return ValidationError(words % details, CODES.get(outcome, outcome))


def _words() -> dict[str, str]:
    return {
        "missing": _("%(path)s does not exist, or is a link that leads nowhere."),
        "loop": _("%(path)s is a loop of links."),
        "denied": _("You do not have permission for that in %(path)s."),
        "not-regular": _("%(path)s is not a regular file. It may be a pipe, a device or a folder."),
        "not-a-folder": _("%(path)s is not a folder."),
        "unwritable": _("%(path)s cannot be written. It may be a program that is running, or on a read-only disk."),
        "rewritten": _("%(path)s changed while it was being read. Try again."),
        "interrupted": _("The upload of %(path)s was interrupted, so nothing was changed."),
        "malformed": _("Entry %(number)s of the batch is not valid, or is one too many. Those before it were handled."),
        "no-python": _("Transfers need Python 3.6 or newer on the login node of %(cluster)s. Tell its administrators."),
        GAP: _("This piece of %(path)s does not begin where an earlier one ends. Ask which pieces have arrived."),
        OTHER_VERSION: _("%(path)s has changed since its download began. Download it again."),
        PAST_THE_END: _("That range is past the end of %(path)s."),
    }
