"""What `remote` may answer. It runs in a person's own account, and so is checked like anything else that they send."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from files.reported import Count, Text
from storage.sharing.words import CAUSES


def _known(cause: str) -> str:
    if cause not in CAUSES:
        raise ValueError(cause)
    return cause


Number = Annotated[int, Field(ge=0, lt=2**64)]


class Reason(BaseModel):
    cause: Annotated[str, AfterValidator(_known)] = "failed"
    paths: list[Text] = []
    more: Count = 0
    message: Text = ""


class Record(BaseModel):
    who: tuple[Number, Number]
    can_write: bool
    path: Text
    inode: Number
    mount: Text
    parents: list[tuple[Text, Number]]


class Checked(BaseModel):
    record: Record
    shut_at: Text


class Taken(BaseModel):
    left: Count


class Given(Checked, Taken):
    pass


class Row(BaseModel):
    kind: Literal["owner", "user", "group", "other"]
    name: Text
    access: Literal["none", "list", "pass", "read", "write"]
    blocked_at: Text
    members: list[Text]


class Reached(BaseModel):
    path: Text
    acls: Literal["posix", "nfs4", "none"]
    refusal: Reason | None
    rows: list[Row]
    is_whole: bool


class Status(BaseModel):
    status: Literal["ok", "refused", "failed", "busy"]


RESULTS: dict[str, type[BaseModel]] = {"give": Given, "check": Checked, "take": Taken, "reach": Reached}


def checked(action: str, answer: object) -> dict[str, Any]:
    """Raises ValueError."""
    status = Status.model_validate(answer).status
    shape = RESULTS[action] if status == "ok" else Reason
    return {"status": status, **shape.model_validate(answer).model_dump(mode="json", exclude_unset=True)}
