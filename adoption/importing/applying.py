"""Makes what a plan proposes, in one transaction and in bulk. It sends no mail.

No event is filed under the people, since the audit log would then keep an undo from deleting them.
"""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.auth import credentials
from accounts.models import AuditEvent, Membership, Project, User
from accounts.people import editing
from adoption.importing import drafts
from adoption.importing.corrections import Corrections
from adoption.importing.people import Fate, Person, Source
from adoption.importing.plan import Plan, propose
from adoption.importing.projects import ACCOUNT, Proposal
from adoption.importing.record import Edit, Record
from adoption.importing.survey import Survey
from adoption.models import Arrivals, Import
from allocations.models import Ledger
from clusters.access.specs import untouched
from clusters.models import Cluster, ImportedLogin, LeftOutLogin, Login, ProjectAccount, ProjectPartition, Routine
from clusters.routines import request_run
from core.errors import atomic_or_conflict
from core.staff import require_staff

FRESH_FOR = timedelta(days=1)


@atomic_or_conflict()
def apply_draft(cluster: Cluster, actor: User, version: str) -> Plan:
    """Raises ValidationError, having changed nothing."""
    require_staff(actor)
    draft = drafts.locked(cluster)
    _lock_imported_people(cluster)
    plan = drafts.plan_of(draft)
    if plan.version != version:
        raise ValidationError(_("Something has changed since this preview. Nothing was imported: look at it again."))
    if plan.survey.way_in != cluster.way_in:  # Whoever answered then may have made its addresses up.
        raise ValidationError(_("The cluster's connection has changed since it was read. Read it again."))
    if timezone.now() - plan.survey.read_at > FRESH_FOR:
        raise ValidationError(_("The cluster was read more than a day ago. Read it again; your corrections stay."))
    draft.delete()
    _apply(plan, actor)
    return plan


@atomic_or_conflict()
def apply_from_shell(cluster: Cluster, survey: Survey, corrections: Corrections) -> Plan:
    """Whoever can run the portal's commands holds its keys, so their table is believed. Raises ValidationError."""
    drafts.lock_importable(cluster)
    _lock_imported_people(cluster)
    plan = propose(cluster, survey, corrections, trusts_table=True)
    _apply(plan, None)
    return plan


def _lock_imported_people(cluster: Cluster) -> None:
    """An address may be changed only while nobody has signed in, and joining takes this lock."""
    waiting = cluster.logins.unproven().values("user")
    list(User.objects.select_for_update().filter(pk__in=waiting).order_by("pk").values("pk"))


def _apply(plan: Plan, actor: User | None) -> None:
    if plan.errors:
        raise ValidationError(_("Nothing was imported, because there are errors. Correct them first."))
    cluster = plan.cluster
    if plan.has_work:
        record = _Maker(plan, actor).make_all()
        cluster.imports.create(
            state=Import.State.APPLIED,
            applied_at=timezone.now(),
            actor=actor,
            corrections=plan.corrections.model_dump(mode="json"),
            made=record.model_dump(mode="json"),
        )
        AuditEvent.record(actor, AuditEvent.Action.CLUSTER_IMPORTED, cluster, changes=_for_the_log(plan))
    days = {one.login: day for one in plan.people if (day := one.found.last_active_on)}
    cluster.logins.note_activity(days)
    Arrivals.objects.filter(cluster=cluster).delete()
    for name in (Routine.CATALOG, Routine.DRIFT, drafts.ROUTINE, Ledger.ROUTINE):
        request_run(cluster, name)


class _Maker:
    def __init__(self, plan: Plan, actor: User | None) -> None:
        self.plan, self.cluster, self.actor, self.record = plan, plan.cluster, actor, Record()
        self.users = {user.username: user for user in plan.portal.users.values()}
        self.edited: dict[tuple[type[models.Model], str], list[Any]] = defaultdict(list)

    def make_all(self) -> Record:
        self._make_people()
        self._edit_people()
        self._make_logins()
        self._note_left_out()
        proposals = [proposal for proposal in self.plan.projects if not proposal.is_left_out]
        projects = self._make_projects(proposals)
        self._bind_projects(proposals, projects)
        self._add_people_to(proposals, projects)
        for (model, field), rows in self.edited.items():
            model._default_manager.bulk_update(rows, [field], batch_size=500)
        return self.record

    def _edit(self, row: Any, field: str, value: object) -> None:
        if (old := getattr(row, field)) != value:
            self.record.edits.append(Edit(row._meta.label, row.pk, field, old, value))
            setattr(row, field, value)
            self.edited[type(row), field].append(row)

    def _make_people(self) -> None:
        """With no expiry date, which would lock their accounts one day without anyone having decided that."""
        new, professors = [one for one in self.plan.people if one.fate == Fate.NEW], set(self.plan.new_professors)
        made = [
            User(username=one.username, name=one.name, email=one.address, is_supervisor=one.username in professors)
            for one in new
        ]
        for user in made:
            user.set_unusable_password()
        self.users |= {user.username: user for user in User.objects.bulk_create(made)}
        self.record.people = [user.pk for user in made]
        students = defaultdict(list)
        for person in new:
            students[person.supervisor].append(self.users[person.username].pk)
        for supervisor in students.keys() - {""}:
            User.objects.filter(pk__in=students[supervisor]).update(supervisor=self.users[supervisor])

    def _edit_people(self) -> None:
        for username in self.plan.new_professors:
            self._edit(self.users[username], "is_supervisor", True)
        for person in self.plan.people:
            if person.user and person.user.email and "email" in person.edits:
                credentials.end_links(person.user)
            for field, value in person.edits.items():
                if field == "supervisor":
                    self._correct_supervisor(person.user, self.users[value] if value else None)
                else:
                    self._edit(person.user, field, value)
            if person.changes_vouch:
                for field, value in self._vouch(person).items():
                    self._edit(self.plan.portal.logins[person.login].imported, field, value)

    def _correct_supervisor(self, user: Any, supervisor: User | None) -> None:
        earlier = user.supervisor
        self._edit(user, "supervisor_id", supervisor and supervisor.pk)
        editing.note_correction(user, earlier)

    def _vouch(self, person: Person) -> dict[str, str]:
        return {
            "address": "" if person.source == Source.TYPED else person.address,
            "read_through": self.plan.survey.way_in if person.source == Source.CLUSTER else "",
        }

    def _make_logins(self) -> None:
        """Each counts as being what the portal wants it to be, so the helper is not asked about it."""
        people = self.plan.arriving
        logins = Login.objects.bulk_create(
            Login(
                cluster=self.cluster,
                user=self.users[person.username],
                name=person.login,
                uid=person.found.uid,
                origin=Login.Origin.LINKED,
                state=Login.State.EXISTS,
                applied=untouched(person.login),
                last_active_on=person.found.last_active_on,
            )
            for person in people
        )
        self.record.logins = [login.pk for login in logins]
        claimable = self.cluster.imported.filter(login=None, name__in=[person.login for person in people])
        self.record.claimable = list(claimable.values_list("name", flat=True))
        claimable.delete()
        ImportedLogin.objects.bulk_create(
            ImportedLogin(
                cluster=self.cluster,
                name=login.name,
                uid=person.found.uid,
                accounts=person.found.accounts,
                groups=person.found.groups,
                importer=self.actor,
                login=login,
                made_person=person.fate == Fate.NEW,
                **self._vouch(person),
            )
            for person, login in zip(people, logins, strict=True)
        )

    def _note_left_out(self) -> None:
        self.cluster.left_out.filter(name__in=[person.login for person in self.plan.arriving]).delete()
        rows = (LeftOutLogin(cluster=self.cluster, name=name) for name in self.plan.left_out)
        LeftOutLogin.objects.bulk_create(rows, ignore_conflicts=True)
        self.cluster.imported.filter(login=None, name__in=self.plan.left_out).delete()

    def _make_projects(self, proposals: list[Proposal]) -> dict[str, Project]:
        """Gives them all, by key."""
        made = {one.key: Project(slug=one.slug, name=one.name) for one in proposals if one.is_new}
        self.record.projects = [project.pk for project in Project.objects.bulk_create(made.values())]
        projects = {one.key: one.project or made[one.key] for one in proposals}
        self.record.sources = {key: project.pk for key, project in projects.items()}
        for proposal in proposals:
            project, parent = projects[proposal.key], next((projects[one.key] for one in proposal.ancestors), None)
            if proposal.is_new:
                project.parent = parent
            elif (
                proposal.is_taken_over and parent and not (project.parent_id or project in (parent, *parent.ancestors))
            ):
                self._edit(project, "parent_id", parent.pk)
                project.parent = parent
        Project.objects.bulk_update(made.values(), ["parent"], batch_size=500)
        return projects

    def _bind_projects(self, proposals: list[Proposal], projects: dict[str, Project]) -> None:
        ProjectAccount.objects.bulk_create(
            ProjectAccount(cluster=self.cluster, project=projects[one.key], name=one.source)
            for one in proposals
            if one.is_new and one.kind == ACCOUNT
        )
        for row in self.cluster.project_accounts.filter(
            name__in=[one.source for one in proposals if one.is_taken_over]
        ):
            self._edit(row, "is_for_partition", False)
        ProjectPartition.objects.bulk_create(
            ProjectPartition(cluster=self.cluster, project=projects[one.key], name=name, account=account, group=group)
            for one in proposals
            for name, account, group in one.partitions
        )

    def _add_people_to(self, proposals: list[Proposal], projects: dict[str, Project]) -> None:
        pairs = {(projects[one.key].pk, self.users[name].pk) for one in proposals for name in one.new_coordinators}
        self.record.coordinators = sorted(pairs)
        through = Project.coordinators.through
        through.objects.bulk_create(through(project_id=project, user_id=user) for project, user in pairs)
        decision = {
            "state": Membership.State.ACTIVE,
            "is_adopted": True,
            "decider": self.actor,
            "decided_at": timezone.now(),
            "decision_reason": _("Had this access on the cluster already."),
        }
        made = Membership.objects.bulk_create(
            Membership(project=projects[one.key], user=self.users[person.username], **decision)
            for one in proposals
            for person in one.members
        )
        self.record.memberships = [membership.pk for membership in made]
        # Until the next comparison, Clusters would offer to remove the access that was just approved.
        approved = {(person.login.lower(), one.source) for one in proposals for person in one.members}
        settled = [row.pk for row in self.cluster.drift.all() if (row.name.lower(), row.place) in approved]
        self.cluster.drift.filter(pk__in=settled).delete()


def _for_the_log(plan: Plan) -> dict[str, tuple[None, str]]:
    changes = {
        person.login: (None, "left out") for person in plan.people if plan.corrections.left_out.get(person.login)
    }
    for person in plan.people:
        if person.is_arriving or person.edits or person.projects or person.changes_vouch:
            address = person.address and f"{person.address} ({person.source.value})"
            supervisor = person.supervisor and f"supervisor {person.supervisor}"
            facts = [f"uid {person.found.uid}", f"for {person.username}", address, supervisor, *person.projects]
            changes[person.login] = (None, ", ".join(filter(None, facts)))
    for proposal in plan.projects:
        if proposal.is_new or proposal.is_taken_over or proposal.new_coordinators:
            facts = [proposal.key, *(f"coordinator {username}" for username in proposal.new_coordinators)]
            changes[f"project {proposal.slug}"] = (None, ", ".join(facts))
    return changes
