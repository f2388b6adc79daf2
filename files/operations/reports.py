"""What the cluster says of an operation. It is a file in the person's home, so it may hold anything."""

from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from files.reported import Count, Text

Remark = tuple[Text, Text, Text | tuple[int, int]]
"""A code, a path and a detail."""


class Report(BaseModel):
    state: Literal["running", "done", "failed", "cancelled", "interrupted"]
    is_claimed: bool = True
    pid: Count
    beat: Count
    staging: Text
    removing: Text = ""
    batch: Text
    done_bytes: Count
    total_bytes: Count | None
    done_entries: Count
    finished: Count
    placed: Count
    problems: list[Remark]
    problem_count: Count
    doubted: list[Text] = []
    notes: list[Remark]
    sizes: list[tuple[Text, Count]]
    trashed: list[tuple[Text, bool]] | None = None


def checked(answer: object) -> dict[str, Any] | None:
    """One that makes no sense counts as none."""
    try:
        return Report.model_validate(answer).model_dump(mode="json")
    except ValidationError:
        return None
