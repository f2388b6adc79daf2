"""What staff change in a proposal. It is kept apart from the survey, so that it outlasts reading the cluster again."""

from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from accounts.roster.reading import MAX_NAME, is_address, tidy_address
from accounts.roster.tables import tidy
from adoption.importing.table import Row


class PersonAction(TextChoices):
    SUPERVISOR = "supervisor", _("Set the supervisor")
    ADDRESS = "address", _("Set the e-mail address")
    NAME = "name", _("Set the name")
    NO_MEMBER = "no_member", _("Do not add to this project")
    KEEP_UID = "keep_uid", _("Go by the login node's uid")
    RESET = "reset", _("Go back to the proposal")
    LEAVE_OUT = "leave_out", _("Leave out")
    LET_IN = "let_in", _("Import after all")


class ProjectAction(TextChoices):
    COORDINATORS = "coordinators", _("Set the coordinators")
    NAME = "name", _("Set the name")
    LEAVE_OUT = "leave_out", _("Leave out")
    LET_IN = "let_in", _("Import after all")


class Corrections(BaseModel):
    table: list[Row] = []
    table_name: str = ""
    people: dict[str, dict[str, str]] = {}
    """By login and then by action, the value. These outrank the table, and an empty one means none."""
    left_out: dict[str, bool] = {}
    no_members: dict[str, list[str]] = {}
    """By login, the keys of the projects that it is not to join."""
    project_names: dict[str, str] = {}
    coordinators: dict[str, list[str]] = {}
    projects_left_out: dict[str, bool] = {}

    def lasting(self) -> "Corrections":
        """What the next import starts from. The accounts that were left out have a table of their own."""
        return Corrections(no_members=self.no_members, projects_left_out=self.projects_left_out)

    def over(self, earlier: "Corrections") -> "Corrections":
        """Both together. Where they differ, these count."""
        logins = {row.login for row in self.table}
        people = {login: earlier.people.get(login, {}) | own for login, own in self.people.items()}
        return Corrections(
            table=[row for row in earlier.table if row.login not in logins] + self.table,
            table_name=", ".join(dict.fromkeys(filter(None, [earlier.table_name, self.table_name]))),
            people=earlier.people | people,
            left_out=earlier.left_out | self.left_out,
            no_members=earlier.no_members | self.no_members,
            project_names=earlier.project_names | self.project_names,
            coordinators=earlier.coordinators | self.coordinators,
            projects_left_out=earlier.projects_left_out | self.projects_left_out,
        )

    def correct_people(self, logins: Collection[str], action: str, value: str) -> None:
        """For NO_MEMBER, `value` is a project's key. Raises ValidationError."""
        value = _checked(action, value, len(logins))
        for login in logins:
            if action in (PersonAction.LEAVE_OUT, PersonAction.LET_IN):
                self.left_out[login] = action == PersonAction.LEAVE_OUT
            elif action == PersonAction.NO_MEMBER:
                self.no_members[login] = sorted({*self.no_members.get(login, []), value})
            elif action == PersonAction.RESET:
                self.people.pop(login, None)
                self.no_members.pop(login, None)
            else:
                self.people.setdefault(login, {})[action] = value

    def correct_projects(self, keys: Collection[str], action: str, value: str) -> None:
        """Raises ValidationError."""
        value = _checked(action, value, len(keys))
        for key in keys:
            if action == ProjectAction.NAME:
                self.project_names[key] = value
            elif action == ProjectAction.COORDINATORS:
                self.coordinators[key] = value.replace(",", " ").replace(";", " ").split()
            else:
                self.projects_left_out[key] = action == ProjectAction.LEAVE_OUT


def _checked(action: str, value: str, selected: int) -> str:
    value = tidy_address(tidy(value)) if action == PersonAction.ADDRESS else tidy(value)
    if not selected:
        raise ValidationError(_("Select at least one row first."))
    if action in (PersonAction.NAME, PersonAction.ADDRESS) and value and selected > 1:
        raise ValidationError(_("Select only one row for this. To change many, add a table."))
    if action == PersonAction.ADDRESS and value and not is_address(value):
        raise ValidationError(_("“%s” is not an e-mail address.") % value[:100])
    if action == PersonAction.NAME and not 0 < len(value) <= MAX_NAME:
        raise ValidationError(_("Enter a name of at most 150 characters."))
    return value
