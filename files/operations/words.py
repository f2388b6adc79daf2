"""An operation as a person reads of it, on a page or from the API."""

from dataclasses import dataclass
from typing import Any

from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.lossless import legible
from files.models import Operation
from files.operations.services import ENCODINGS
from files.paths import RemotePath

Kind, State = Operation.Kind, Operation.State
TONES = {State.WAITING: "wait", State.RUNNING: "busy", State.DONE: "good", State.CANCELLED: "plain"}


@dataclass(frozen=True)
class Remark:
    code: str
    path: str
    detail: str


@dataclass(frozen=True)
class Summary:
    operation: Operation

    @property
    def title(self) -> str:
        operation, count = self.operation, len(self.operation.names)
        what = operation.names[0] if count == 1 else ngettext("%d entry", "%d entries", count) % count
        words = {
            Kind.COPY: _("Copy %(what)s to %(target)s"),
            Kind.MOVE: _("Move %(what)s to %(target)s"),
            Kind.PACK: _("Pack %(what)s as %(target)s"),
            Kind.UNPACK: _("Unpack %(what)s into %(target)s"),
            Kind.TRASH: _("Move %(what)s to the trash"),
            Kind.DELETE: _("Delete %(what)s for good"),
            Kind.RESTORE: _("Restore %(what)s to %(target)s"),
            Kind.EMPTY: _("Remove %(what)s from the trash"),
        }[Kind(operation.kind)]
        values = {"what": what, "target": operation.place / operation.target}
        if operation.source:
            words = _("Copy %(what)s from %(source)s to %(target)s on %(cluster)s")
            values |= {"source": operation.source.cluster, "cluster": operation.login.cluster}
        return legible(words % values)

    @property
    def is_partly_done(self) -> bool:
        report = self.operation.report
        return self.operation.state == State.FAILED and bool(report.get("finished") or report.get("placed"))

    @property
    def state_words(self) -> str:
        if self.operation.is_open and self.operation.is_cancelling:
            return _("Cancelling")
        return _("Partly done") if self.is_partly_done else self.operation.get_state_display()

    @property
    def tone(self) -> str:
        return "wait" if self.is_partly_done else TONES.get(State(self.operation.state), "bad")

    @property
    def destination(self) -> RemotePath | None:
        """Once there is something to see there."""
        operation = self.operation
        has_result = operation.target and (operation.state == State.DONE or self.is_partly_done)
        return operation.place / operation.target_folder if has_result else None

    @property
    def progress(self) -> str:
        report = self.operation.report
        if report.get("total_bytes"):
            sizes = {"done": filesizeformat(report["done_bytes"]), "total": filesizeformat(report["total_bytes"])}
            return _("%(done)s of %(total)s") % sizes
        count = report.get("done_entries")
        return ngettext("%d entry", "%d entries", count) % count if count else ""

    @property
    def explanation(self) -> str:
        operation, report = self.operation, self.operation.report
        if operation.trouble:
            return _("The cluster cannot be reached just now: %(error)s") % {"error": operation.trouble}
        said = {
            State.WAITING: _("It starts when one of your other operations has ended."),
            State.INTERRUPTED: _("Its process was ended on the login node. You can start it again."),
            State.UNKNOWN: _("It stopped reporting, perhaps because a login node restarted. Look at both folders."),
        }.get(State(operation.state), "")
        if operation.source_id and operation.state == State.INTERRUPTED:
            said = _("A connection was lost, or the portal was restarted. You can start it again for the rest.")
        elif operation.source_id and operation.state == State.WAITING:
            said = _("It starts in a moment, or when one of your other operations has ended.")
        if not operation.is_open and report.get("staging"):
            words = _("You can delete its unfinished copy, %(path)s.")
            said += " " + words % {"path": operation.place / report["staging"]}
        if not operation.is_open and report.get("removing"):
            words = _("%(path)s had been copied whole, and was being removed. Do not put its remains over the copy.")
            said += " " + words % {"path": operation.place / report["removing"]}
        if (
            operation.state != State.DONE
            and not operation.is_open
            and len(operation.names) > 1
            and "finished" in report
        ):
            said += " " + _("Entries done: %(done)d of %(total)d.") % {
                "done": report["finished"],
                "total": len(operation.names),
            }
        return legible(said.strip())

    @property
    def problems(self) -> list[Remark]:
        return [self._remark(*problem) for problem in self.operation.report.get("problems", [])]

    @property
    def more_problems(self) -> int:
        return int(self.operation.report.get("problem_count", 0)) - len(self.problems)

    @property
    def notes(self) -> list[Remark]:
        return [self._remark(*note) for note in self.operation.report.get("notes", [])]

    def _remark(self, code: str, path: str, detail: Any) -> Remark:
        """A path that is not absolute is a name in an archive, or begins with another cluster's."""
        values = {"path": self.operation.place / path if path.startswith("/") else path, "detail": detail}
        values |= {"size": "?", "free": "?"}
        if code == "too_large" and isinstance(detail, list):
            values |= {"size": filesizeformat(detail[0]), "free": filesizeformat(detail[1])}
        if code in ("encoding", "wrong_encoding") and str(detail) in ENCODINGS:
            values["detail"] = f"{ENCODINGS[detail]} ({detail})"
        return Remark(code, path, legible(_words_for(code) % values))


def _words_for(code: str) -> str:
    return {
        "missing": _("%(path)s does not exist, or is a link that leads nowhere."),
        "denied": _("You do not have permission for that in %(path)s."),
        "full": _("The disk or your quota is full at %(path)s. The unfinished copy was removed. No original is lost."),
        "too_large": _("That needs at least %(size)s, but only %(free)s is free at %(path)s. Nothing was written."),
        "too_many": _("The disk at %(path)s cannot hold that many more files. Nothing was written."),
        "loop": _("%(path)s is a loop of links."),
        "not_folder": _("%(path)s is not a folder."),
        "exists": _("%(path)s exists already, and was left as it is."),
        "into_itself": _("%(path)s cannot be put inside itself."),
        "same_folder": _("That is in %(path)s already."),
        "replaces_itself": _("%(path)s cannot be replaced by itself, or by something that is inside it."),
        "home": _("Your home directory, and the folders above it, cannot be moved or deleted here."),
        "in_use": _("The portal keeps the record of this operation in %(path)s, so that stays."),
        "now_a_folder": _("%(path)s is now a folder, so it was not deleted."),
        "changed": _("%(path)s changed while it was being read."),
        "special": _("%(path)s is a socket, a pipe or a device, and was left out."),
        "not_moved": _("%(path)s could not be copied whole, so none of it was moved."),
        "left_behind": _("%(path)s was copied, but what changed meanwhile or could not be removed is still there."),
        "not_replaced": _("%(path)s was not replaced, because the new one would have lacked something."),
        "written_to": _("A job or a program is writing to %(path)s, so that stays. Try again once it has ended."),
        "may_be_written_to": _("One of your running jobs may be writing to %(path)s, so that stays."),
        "not_erased": _("Not all of %(path)s could be deleted: %(detail)s"),
        "no_trash": _("No trash can be made on the disk of %(path)s, which may be full. You can delete it for good."),
        "not_archive": _("%(path)s is not a zip or tar archive. A tar archive may be compressed by gzip, bzip2 or xz."),
        "empty_archive": _("%(path)s has nothing in it."),
        "damaged": _("%(path)s is damaged or incomplete, so nothing was unpacked."),
        "encrypted": _("%(path)s needs a password. Unpack it in a terminal."),
        "method": _("%(path)s is compressed in a way that the portal cannot read. Try unzip or 7z in a terminal."),
        "name_outside": _("Nothing was unpacked, because a name in %(path)s leads out of the folder: %(detail)s"),
        "link_outside": _("The link %(path)s was left out, because it leads out of the folder, to %(detail)s."),
        "wrong_encoding": _("The names in %(path)s are not in the encoding %(detail)s. Choose another."),
        "encoding": _(
            "The names in %(path)s were read as %(detail)s. If they look wrong, unpack it with another encoding."
        ),
        "renamed": _("%(path)s exists already, so the new one is named %(detail)s."),
        "replaced": _("The old %(path)s is in the trash."),
        "too_late": _("It could not be started within a day, so nothing was done."),
        "unrecorded": _("Neither your home nor /tmp can hold its record, so nothing was done: %(detail)s"),
    }.get(code, "%(path)s: %(detail)s")
