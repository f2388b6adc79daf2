"""What an import made and changed, by id, so that it can be undone."""

from typing import Any, NamedTuple
from uuid import UUID

from pydantic import BaseModel

from adoption.models import Import
from clusters.models import Cluster


class Edit(NamedTuple):
    """A change to a row that was there before."""

    model: str
    pk: int
    field: str
    old: Any
    new: Any


class Record(BaseModel):
    people: list[int] = []
    logins: list[UUID] = []
    claimable: list[str] = []
    """The logins that version 0.1 had imported already."""
    projects: list[int] = []
    memberships: list[int] = []
    coordinators: list[tuple[int, int]] = []
    """Each a project and a person."""
    edits: list[Edit] = []
    sources: dict[str, int] = {}
    """By key, the project that each account, queue or group was taken for."""


def earlier_sources(cluster: Cluster) -> dict[str, int]:
    applied = cluster.imports.filter(state=Import.State.APPLIED).reverse().values_list("made__sources", flat=True)
    return {key: pk for sources in applied for key, pk in sources.items()}
