"""Approving and declining any kind of request, singly or many at once."""

from collections.abc import Collection
from typing import Any

from accounts.approvals import admission, inbox, login_requests, memberships, renewals
from accounts.models import Request, User
from core.errors import Conflict

SERVICES: dict[str, Any] = {"account": admission, "access": memberships, "renewal": renewals, "login": login_requests}


def decide(request: Request, actor: User, decision: str, reason: str, **terms: object) -> None:
    if decision == "approve":
        SERVICES[request.kind].approve(request, actor, reason, **terms)
    else:
        SERVICES[request.kind].decline(request, actor, reason)


def decide_several(keys: Collection[str], actor: User, decision: str, reason: str) -> tuple[int, list[str]]:
    """Each key is KIND:ID, and each stands or falls alone. Gives how many were decided, and why some were not."""
    decided, refusals = 0, []
    for request in inbox.awaiting(actor):
        if f"{request.kind}:{request.pk}" in keys:
            try:
                decide(request, actor, decision, reason)
            except Conflict as cause:
                refusals.append(f"{request.applicant[0]}: {cause}")
            else:
                decided += 1
    return decided, refusals
