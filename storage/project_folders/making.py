"""Has the helper make each folder that is wanted, and reads them all back every hour."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext_noop
from rest_framework import serializers

from accounts.models import AuditEvent
from clusters.access.site_commands import run_helper
from clusters.models import Cluster, Routine
from clusters.models.cluster import validate_account
from clusters.models.projects import check_group
from clusters.powers.finding import UNCHANGED
from clusters.routines import request_run, routine
from clusters.shell import ClusterError, CommandFailed
from storage.models import ProjectFolder

ROUTINE = "folders"
AT_REST_SECONDS = 3600
RETRY_SECONDS = 15
REQUESTS_A_CALL = 50
MODE = 0o2770

TOO_OLD = gettext_noop("The cluster's provisioning helper needs upgrading before it can make project folders.")
NO_ROOT = gettext_noop("Root has not allowed project folders: the helper's configuration has no project_folders.")
NO_GROUP = gettext_noop(
    "This project has no Unix group, and the helper may not make one. An administrator can name one that it lists."
)
ALTERED = gettext_noop("The folder's owner, group, mode or ACL has been changed on the cluster. Root can put it back.")

State = ProjectFolder.State
Answer = dict[str, Any]


class Found(serializers.Serializer[None]):
    """A site's own command may answer anything."""

    path = serializers.RegexField(r"\A/", trim_whitespace=False)
    group = serializers.CharField(max_length=64, validators=[validate_account])
    mode = serializers.IntegerField()
    is_owned = serializers.BooleanField()
    has_default_acl = serializers.BooleanField()
    admits_others = serializers.BooleanField()


@routine(ROUTINE)
def make_folders(cluster: Cluster) -> float:
    due = [folder for folder in cluster.project_folders.all() if folder.path or folder.state == State.WANTED]
    if not (due and cluster.helper):
        return AT_REST_SECONDS
    try:
        _see_to(cluster, due)
    except ClusterError as error:
        cluster.project_folders.filter(state=State.WANTED).update(problem=str(error)[:500])
        raise
    return RETRY_SECONDS if cluster.project_folders.filter(state=State.WANTED).exists() else AT_REST_SECONDS


def _see_to(cluster: Cluster, due: list[ProjectFolder]) -> None:
    # An older command might take an unknown action for an order about an account, and a check changes nothing.
    [answer] = _ask(cluster, [UNCHANGED | {"name": cluster.operator, "check": "sudo", "folders": True}])
    if answer.get("status") == "failed":  # That says nothing of its age.
        raise CommandFailed(f"The provisioning helper failed: {answer.get('message')}")
    obstacles = {folder: _obstacle(folder, answer.get("folders")) for folder in due}
    for folder in filter(obstacles.get, due):
        _note(folder, state=State.FAILED, problem=obstacles[folder])
    possible = [folder for folder in due if not obstacles[folder]]
    for start in range(0, len(possible), REQUESTS_A_CALL):
        batch = possible[start : start + REQUESTS_A_CALL]
        for folder, answer in zip(batch, _ask(cluster, [_request(folder) for folder in batch]), strict=True):
            _act_on(folder, answer)


def _obstacle(folder: ProjectFolder, offer: object) -> str:
    if not isinstance(offer, dict):
        return TOO_OLD
    if not offer.get("root"):
        return NO_ROOT
    return "" if folder.path or folder.asked_group or offer.get("makes_groups") else NO_GROUP


def _request(folder: ProjectFolder) -> Answer:
    action = "make_folder" if folder.state == State.WANTED else "read_folder"
    return {"action": action, "name": folder.name, "tag": str(folder.tag), "group": folder.asked_group or None}


def _act_on(folder: ProjectFolder, answer: Answer) -> None:
    found, said = Found(data=answer), str(answer.get("message", answer))[:500]
    if answer.get("status") == "failed":
        _note(folder, problem=said)
    elif answer.get("status") != "ok" or not found.is_valid():
        _note(folder, state=State.FAILED, problem=said)
    else:
        try:
            _settle(folder, found.validated_data)
        except ValidationError as error:
            _note(folder, state=State.FAILED, problem=error.messages[0])


@transaction.atomic
def _settle(folder: ProjectFolder, found: Answer) -> None:
    is_right = found["mode"] == MODE and found["is_owned"] and not found["admits_others"]
    cluster, group = folder.cluster, folder.group
    if group is None:
        folder.project.lock()  # Before the folder's row, as in asking, or each could wait for the other.
        check_group(cluster, folder.project_id, found["group"])
        group, _is_new = cluster.project_groups.get_or_create(project=folder.project, name=found["group"])
        AuditEvent.record(None, AuditEvent.Action.FOLDER_MADE, folder.project, f"{found['path']} ({group})")
        request_run(cluster, Routine.ACCESS)
    facts = {"path": found["path"], "group": group, "has_default_acl": found["has_default_acl"]}
    _note(folder, state=State.READY if is_right else State.FAILED, problem="" if is_right else ALTERED, **facts)


def _note(folder: ProjectFolder, **fields: object) -> None:
    """Not if it has been asked for again meanwhile."""
    ProjectFolder.objects.filter(pk=folder.pk, changed_at=folder.changed_at).update(**fields)


def _ask(cluster: Cluster, requests: list[Answer]) -> list[Answer]:
    return run_helper(cluster, requests, 60 + 2 * len(requests))
