"""All that an import would make, worked out afresh from the survey, the corrections and the portal as it is now."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from adoption.importing.corrections import Corrections
from adoption.importing.naming import Names
from adoption.importing.people import SHOWN_NAMES, Fate, Person, Portal, Source, propose_people
from adoption.importing.projects import Proposal, propose_projects
from adoption.importing.supervisors import propose_supervisors
from adoption.importing.survey import Survey
from clusters.models import Cluster, Identity, Login


@dataclass
class Plan:
    cluster: Cluster
    survey: Survey
    corrections: Corrections
    portal: Portal
    people: list[Person]
    projects: list[Proposal]
    table_errors: list[str]

    @cached_property
    def arriving(self) -> list[Person]:
        return [person for person in self.people if person.is_arriving]

    @cached_property
    def updated(self) -> list[Person]:
        known = (person for person in self.people if person.fate == Fate.KNOWN)
        return [person for person in known if person.edits or person.changes_vouch]

    @cached_property
    def left_out(self) -> list[str]:
        return [person.login for person in self.people if person.fate == Fate.LEFT_OUT]

    @cached_property
    def new_professors(self) -> list[str]:
        """Those who become supervisors, and are then listed on the public form."""
        named = {one.supervisor for one in self.people if one.fate == Fate.NEW or "supervisor" in one.edits}
        return sorted(named - {"", *(user.username for user in self.portal.users.values() if user.is_supervisor)})

    @cached_property
    def counts(self) -> dict[str, int]:
        addressed = [person for person in self.arriving if person.address]
        typed = sum(person.source == Source.TYPED for person in addressed)
        return {
            "new": sum(person.fate == Fate.NEW for person in self.people),
            "linked": sum(person.fate == Fate.LINKED for person in self.people),
            "updated": len(self.updated),
            "left_out": len(self.left_out),
            "projects": sum(proposal.is_new for proposal in self.projects),
            "memberships": sum(len(proposal.members) for proposal in self.projects),
            "coordinators": sum(len(proposal.new_coordinators) for proposal in self.projects),
            "vouched_for": len(addressed) - typed,
            "typed": typed,
            "no_address": len(self.arriving) - len(addressed),
        }

    @cached_property
    def has_work(self) -> bool:
        is_made = any(one.is_new or one.is_taken_over or one.members or one.new_coordinators for one in self.projects)
        was_left_out = set(self.cluster.left_out.values_list("name", flat=True))
        is_newly_left_out = not was_left_out.issuperset(self.left_out)
        is_chosen = self.corrections.lasting() != last_corrections(self.cluster)
        return bool(self.arriving or self.updated or is_made or is_newly_left_out or is_chosen)

    @cached_property
    def errors(self) -> list[str]:
        """While there is one, nothing is applied."""
        of_people = [f"{person.login}: {error}" for person in self.people for error in person.errors]
        of_projects = [f"{proposal.source}: {error}" for proposal in self.projects for error in proposal.errors]
        return self.table_errors + of_people + of_projects

    @cached_property
    def notes(self) -> list[str]:
        """The warnings that are no one person's."""
        notes, present = [], {person.login for person in self.people}
        if self.survey.history_error:
            notes.append(
                _("The scheduler's history could not be read, so last jobs are unknown: %s") % self.survey.history_error
            )
        if departed := self.survey.departed:
            notes.append(
                _("The scheduler lists users who have no Unix account, and are not imported: %s") % _some(departed)
            )
        if passed_over := self.survey.passed_over:
            words = _("The scheduler lists users who have a system's uid or no shell, and are not imported: %s")
            notes.append(words % _some(passed_over))
        waiting = (name for name, login in self.portal.logins.items() if login.proof == Login.Proof.NONE and login.uid)
        if gone := [name for name in waiting if name not in present and hasattr(self.portal.logins[name], "imported")]:
            notes.append(
                _("These were imported before, and are gone from the cluster or cannot log in: %s") % _some(gone)
            )
        return notes + self._note_on_range()

    def _note_on_range(self) -> list[str]:
        if not (self.survey.helper_uids and self.cluster.helper and self.cluster.identity == Identity.CERTIFICATE):
            return []
        least, most = self.survey.helper_uids
        outside = sum(not least <= person.found.uid <= most for person in self.arriving)
        words = ngettext(
            "%(count)d account has a uid outside the helper's range, %(least)d to %(most)d. Have root widen it before "
            "you invite anyone, or the portal cannot log in there by certificate.",
            "%(count)d accounts have uids outside the helper's range, %(least)d to %(most)d. Have root widen it before "
            "you invite anyone, or the portal cannot log in there by certificate.",
            outside,
        )
        return [words % {"count": outside, "least": least, "most": most}] if outside else []

    def as_data(self) -> dict[str, Any]:
        """In no language, so that `version` is the same for everyone."""
        return {
            "people": [_person_data(person) for person in self.people],
            "projects": [_project_data(proposal) for proposal in self.projects],
            "counts": self.counts,
        }

    @cached_property
    def version(self) -> str:
        """What was previewed is what is applied."""
        return sha256(json.dumps(self.as_data(), sort_keys=True).encode()).hexdigest()[:32]


def propose(cluster: Cluster, survey: Survey, corrections: Corrections, *, trusts_table: bool = False) -> Plan:
    """Only a table that was named in a shell on the portal's machine is trusted."""
    portal = Portal(cluster)
    people, table_errors = propose_people(cluster, portal, survey, corrections, trusts_table=trusts_table)
    names = Names(people, portal)
    projects = propose_projects(cluster, survey, corrections, people, names)
    propose_supervisors(people, projects, names, portal)
    return Plan(cluster, survey, corrections, portal, people, projects, table_errors)


def last_corrections(cluster: Cluster) -> Corrections:
    applied = cluster.imports.filter(state="applied").values_list("corrections", flat=True)
    return Corrections.model_validate(applied.first() or {}).lasting()


def _some(names: list[str]) -> str:
    return ", ".join(names[:SHOWN_NAMES]) + (", …" if len(names) > SHOWN_NAMES else "")


def _person_data(person: Person) -> dict[str, Any]:
    found = person.found
    return {
        "login": found.login,
        "uid": found.uid,
        "outcome": person.fate.value,
        "username": person.username,
        "name": person.name,
        "email": person.address,
        "email_source": person.source.value if person.address else None,
        "supervisor": person.supervisor or None,
        "projects": person.projects,
        "groups": found.groups,
        "limits": found.limits,
        "last_active_on": found.last_active_on and found.last_active_on.isoformat(),
        "changes": person.edits,
    }


def _project_data(proposal: Proposal) -> dict[str, Any]:
    return {
        proposal.kind: proposal.source,
        "outcome": "left_out" if proposal.is_left_out else "new" if proposal.is_new else "known",
        "slug": proposal.slug,
        "name": proposal.name,
        "parent": next((above.slug for above in proposal.ancestors), None),
        "coordinators": proposal.coordinators,
        "partitions": [name for name, _account, _group in proposal.partitions],
        "limits": proposal.limits,
    }
