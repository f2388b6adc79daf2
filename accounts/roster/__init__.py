"""Inviting a class from its list, as Excel, Canvas, Moodle or Google Classroom saves it, or as it is pasted.

1. `tables` turns the file into rows of tidy cells, through `workbooks` if it is an xlsx.
2. `columns` finds the header, and which columns hold the names and the addresses.
3. `reading` makes each row a person, or says why it is none.
4. `enrolment` previews and sends the invitations.
"""

from accounts.roster.reading import Person, Problem, Roster, read_roster
from accounts.roster.tables import MAX_BYTES

__all__ = ["MAX_BYTES", "Person", "Problem", "Roster", "read_roster"]
