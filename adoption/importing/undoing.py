"""Takes back a cluster's last import. It only deletes rows, so the cluster is as untouched as by the import.

Whoever has joined stays, and so does whatever has been decided or changed since, with all that those rest on.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import models, transaction
from django.utils.translation import gettext as _

from accounts.auth import credentials
from accounts.models import AuditEvent, Membership, Project, User
from adoption.importing import drafts
from adoption.importing.record import Edit, Record
from adoption.models import Arrivals, Import
from allocations.ledger import attribution
from clusters.access.specs import untouched
from clusters.models import Cluster, ImportedLogin, Login, ProjectAccount, ProjectPartition, Routine
from clusters.routines import request_run
from core.errors import Conflict
from core.staff import require_staff


@dataclass
class Undo:
    """What goes, by id."""

    applied: Import
    record: Record
    logins: set[UUID]
    people: set[int]
    memberships: set[int]
    projects: set[int]
    edits: list[Edit]

    @property
    def kept_logins(self) -> models.QuerySet[Login]:
        return Login.objects.filter(pk__in=set(self.record.logins) - self.logins).select_related("user", "cluster")

    @property
    def kept_projects(self) -> models.QuerySet[Project]:
        return Project.objects.filter(pk__in=set(self.record.projects) - self.projects)

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(getattr(self, name)) for name in ("people", "logins", "projects", "memberships", "edits")}


def last_import(cluster: Cluster) -> Import | None:
    return cluster.imports.filter(state=Import.State.APPLIED).first()


def preview(applied: Import) -> Undo:
    record = Record.model_validate(applied.made)
    owners = dict(Login.objects.filter(pk__in=record.logins).values_list("pk", "user"))
    logins = _idle_logins(record)
    people = set(
        User.objects.filter(pk__in=record.people, is_active=True, last_login=None).values_list("pk", flat=True)
    )
    people -= _referred_to(User, people, but=(Login, Membership, User))
    people -= set(Login.objects.filter(user__in=people).exclude(pk__in=logins).values_list("user", flat=True))
    people -= set(User.objects.exclude(delegate=None).values_list("delegate", flat=True))
    projects = set(Project.objects.active().filter(pk__in=record.projects).values_list("pk", flat=True))
    projects -= _referred_to(Project, projects, but=(Membership, Project, ProjectAccount, ProjectPartition))
    projects -= _in_the_log(Project, projects)
    undo = Undo(applied, record, logins, people, _idle_memberships(record), projects, _standing_edits(applied, record))
    _keep_what_others_need(undo, owners)
    return undo


@transaction.atomic
def undo_import(cluster: Cluster, actor: User | None, pk: int) -> Undo:
    """`actor` is None for the command. `pk` is the import that they looked at."""
    if actor:
        require_staff(actor)
    drafts.lock_importable(cluster)
    applied = last_import(cluster)
    if applied is None or applied.pk != pk:
        raise Conflict(_("That import has been undone already, or another has been applied since."))
    # Joining, a suspension and an edit each take the person's lock.
    list(User.objects.select_for_update().filter(pk__in=cluster.logins.values("user")).order_by("pk").values("pk"))
    undo = preview(applied)
    names = Login.objects.filter(pk__in=undo.logins).values_list("name", flat=True)
    slugs = Project.objects.filter(pk__in=undo.projects).values_list("slug", flat=True)
    changes = dict.fromkeys([*names, *(f"project {slug}" for slug in slugs)], ("imported", None))
    attribution.disown(cluster, set(Login.objects.filter(pk__in=undo.logins).values_list("user", flat=True)))
    _carry_out(undo)
    attribution.correct_supervisors([(edit.pk, edit.new) for edit in undo.edits if edit.field == "supervisor_id"])
    if applied.actor_id:  # The command's table is still in its file.
        drafts.take_back(applied)
    Import.objects.filter(pk=pk).update(state=Import.State.UNDONE, corrections={})
    AuditEvent.record(actor, AuditEvent.Action.IMPORT_UNDONE, cluster, changes=changes)
    Arrivals.objects.filter(cluster=cluster).delete()
    for name in (Routine.DRIFT, drafts.ROUTINE):
        request_run(cluster, name)
    return undo


def _idle_logins(record: Record) -> set[UUID]:
    """Those that nobody has proven or signed in for, and to which the portal has done nothing."""
    waiting = Login.objects.filter(pk__in=record.logins, user__is_active=True, is_undone=False, for_staff__isnull=True)
    waiting = waiting.filter(saved_associations=None, home_copies=None)  # They would be deleted with it.
    waiting = waiting.unproven().exclude(imported__made_person=True, user__last_login__isnull=False)
    idle = {pk for pk, name, applied in waiting.values_list("pk", "name", "applied") if applied == untouched(name)}
    return idle - _referred_to(Login, idle)


def _idle_memberships(record: Record) -> set[int]:
    rows = Membership.objects.filter(pk__in=record.memberships, state=Membership.State.ACTIVE, user__is_active=True)
    idle = set(rows.filter(is_adopted=True).values_list("pk", flat=True))
    return idle - _referred_to(Membership, idle) - _in_the_log(Membership, idle)


def _standing_edits(applied: Import, record: Record) -> list[Edit]:
    """Those that nobody has changed again. A person's details go back only while nobody has signed in as them."""
    vacant = applied.cluster.logins.vacant()
    personal = {"accounts.User": vacant.values("user"), "clusters.ImportedLogin": vacant.values("imported")}
    by_field, standing = defaultdict(list), []
    for edit in record.edits:
        by_field[edit.model, edit.field].append(edit)
    for (label, field), edits in by_field.items():
        rows = apps.get_model(label).objects.filter(pk__in=[edit.pk for edit in edits])
        if field in ("name", "email", "address", "read_through"):
            rows = rows.filter(pk__in=personal[label])
        if field == "is_for_partition":  # Without its partition, members who joined since would lose the account.
            rows = rows.filter(name__in=applied.cluster.project_partitions.values("account"))
        present = dict(rows.values_list("pk", field))
        standing += [edit for edit in edits if edit.pk in present and present[edit.pk] == edit.new]
    taken = {address.lower() for address in User.objects.addressable().values_list("email", flat=True)}
    return [edit for edit in standing if not (edit.field == "email" and edit.old.lower() in taken)]


def _keep_what_others_need(undo: Undo, owners: dict[UUID, int]) -> None:
    """A person who stays keeps their login, memberships and supervisor, and a project its parent and coordinators."""
    supervisors, parents = _after(undo, User, "supervisor_id"), _after(undo, Project, "parent_id")
    memberships = list(Membership.objects.values_list("pk", "user", "project"))
    coordinators = list(Project.coordinators.through.objects.values_list("project", "user"))
    made, new_projects, given = set(undo.record.people), set(undo.record.projects), set(undo.record.coordinators)
    before: dict[str, int] = {}
    while before != undo.counts:
        before = undo.counts
        undo.logins -= {pk for pk, user in owners.items() if user in made and user not in undo.people}
        staying = {user for pk, user in owners.items() if pk not in undo.logins}
        undo.memberships -= {pk for pk, user, _project in memberships if user in staying}
        undo.people -= {user for pk, user, _project in memberships if pk not in undo.memberships}
        undo.projects -= {project for pk, _user, project in memberships if pk not in undo.memberships}
        undo.projects -= {project for project, user in coordinators if user in staying or (project, user) not in given}
        undo.projects -= {parent for pk, parent in parents.items() if pk not in undo.projects}
        undo.people -= {supervisor for pk, supervisor in supervisors.items() if pk not in undo.people}
        kept_projects = new_projects - undo.projects
        undo.people -= {
            user for project, user in coordinators if project in kept_projects or (project, user) not in given
        }
    needed = {supervisor for pk, supervisor in supervisors.items() if pk not in undo.people}
    undo.edits = [edit for edit in undo.edits if not (edit.field == "is_supervisor" and edit.pk in needed)]


def _after(undo: Undo, model: type[User | Project], field: str) -> dict[int, int | None]:
    """Each row's value once the import's edits are taken back."""
    values = dict(model.objects.values_list("pk", field))
    return values | {edit.pk: edit.old for edit in undo.edits if edit.field == field}


def _referred_to(model: type[models.Model], ids: Collection[Any], but: Collection[type] = ()) -> set[Any]:
    """Those that a row of any table keeps from being deleted, such as an event of the audit log."""
    found: set[Any] = set()
    for relation in model._meta.get_fields(include_hidden=True):
        if not isinstance(relation, models.ManyToOneRel) or relation.related_model in but:
            continue
        if relation.on_delete is models.PROTECT:
            rows = relation.field.model._base_manager.filter(**{f"{relation.field.name}__in": ids})
            found.update(rows.order_by().values_list(relation.field.name, flat=True).distinct())
    return found


def _in_the_log(model: type[models.Model], ids: Collection[int]) -> set[int]:
    by_subject = {f"{model._meta.label_lower}:{pk}": pk for pk in ids}
    named = AuditEvent.objects.filter(subject_id__in=by_subject).values_list("subject_id", flat=True)
    return {by_subject[subject] for subject in named}


def _carry_out(undo: Undo) -> None:
    alike = defaultdict(list)
    for edit in undo.edits:
        alike[edit.model, edit.field, edit.old].append(edit.pk)
    for (label, field, old), ids in alike.items():
        apps.get_model(label).objects.filter(pk__in=ids).update(**{field: old})
    for person in User.objects.filter(pk__in=[edit.pk for edit in undo.edits if edit.field == "email"]):
        credentials.end_links(person)
    Membership.objects.filter(pk__in=undo.memberships).delete()
    _remove_coordinators(undo)
    for model in (ProjectPartition, ProjectAccount):
        model.objects.filter(project__in=undo.projects).delete()
    # Django protects a row even from one that is deleted with it.
    Project.objects.filter(pk__in=undo.projects).update(parent=None)
    Project.objects.filter(pk__in=undo.projects).delete()
    claimable = ImportedLogin.objects.filter(login__in=undo.logins, name__in=undo.record.claimable)
    claimable.update(login=None, made_person=False, address="", read_through="", invited_at=None)
    Login.objects.filter(pk__in=undo.logins).delete()
    User.objects.filter(pk__in=undo.people).update(supervisor=None)
    User.objects.filter(pk__in=undo.people).delete()


def _remove_coordinators(undo: Undo) -> None:
    """Those whom it gave to a project that was there before, unless they stay themselves."""
    staying = set(undo.kept_logins.values_list("user", flat=True))
    given = {
        pair for pair in undo.record.coordinators if pair[0] not in undo.record.projects and pair[1] not in staying
    }
    rows = Project.coordinators.through.objects
    rows.filter(pk__in=[row.pk for row in rows.all() if (row.project_id, row.user_id) in given]).delete()
