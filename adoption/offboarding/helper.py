"""The portal's side of the helper's requests about homes (docs/offboarding.md)."""

import json
from typing import Any

from django.utils.translation import gettext_noop
from rest_framework import serializers

from clusters.connections import operator_shell
from clusters.models import Cluster
from clusters.powers.finding import UNCHANGED
from clusters.shell import Command, CommandFailed

Answer = dict[str, Any]

SECONDS = 90
MAX_DAYS = 3660
MAX_NUMBER = 2**62
TOO_OLD = gettext_noop(
    "The cluster's provisioning helper does not know the requests about homes. "
    "Install this version's helper, or add them to the site's own command."
)
NO_HELPER = gettext_noop("This cluster has no provisioning helper.")
NO_OFFER = gettext_noop("It is not known what can be done with homes")
REFUSED = gettext_noop("The provisioning helper refused")
DID_NOT_RUN = gettext_noop("The provisioning helper did not run")
UNREADABLE = gettext_noop("The provisioning helper's answer could not be read")


class Refused(Exception):
    """The helper answered, and said no. Asking again will not help until someone has mended the cause."""


def _count(most: int = MAX_NUMBER, **options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=most, **options)


class Offer(serializers.Serializer[None]):
    plans = serializers.ListField(child=serializers.CharField())
    wait_days = serializers.IntegerField(min_value=1, max_value=MAX_DAYS)


class Measure(serializers.Serializer[None]):
    uid = _count()
    home = serializers.CharField()
    bytes = _count()
    entries = _count()
    is_whole = serializers.BooleanField(default=True)
    keys = _count(2**30, allow_null=True, default=None)


class Report(serializers.Serializer[None]):
    state = serializers.ChoiceField(["waiting", "copying", "done", "failed", "cancelled"])
    seconds_left = _count(MAX_DAYS * 86400, default=0)
    message = serializers.CharField(allow_blank=True, default="")
    place = serializers.CharField(allow_blank=True, default="")
    bytes = _count(allow_null=True, default=None)
    entries = _count(allow_null=True, default=None)
    left_out = serializers.DictField(child=_count(), default=dict)


class Helper:
    """It exists only once the command has shown that it knows these requests.

    An older one might take an unknown request for an order about the account, so the question is a `check`, which every
    version of the protocol reads as changing nothing. Raises Refused or ClusterError, as do the methods.
    """

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        if not cluster.helper:
            raise Refused(NO_HELPER)
        try:
            answer = self._ask(UNCHANGED | {"name": cluster.operator, "check": "sudo", "offer": True})
        except Refused as refusal:
            raise Refused(f"{NO_OFFER}: {refusal}") from None
        if "offer" not in answer:
            raise Refused(TOO_OLD)
        self.offer = _read(Offer, answer["offer"])

    def measure(self, login: str, uid: int | None) -> Answer:
        return _read(Measure, self._ask({"action": "measure_home", "login": login, "uid": uid}))

    def report(self, action: str, **fields: object) -> Answer:
        return _read(Report, self._ask({"action": action, **fields}))

    def _ask(self, request: dict[str, object]) -> Answer:
        command = Command(self.cluster.helper_argv, json.dumps([request]), seconds=SECONDS, max_bytes=2**20)
        if (result := operator_shell(self.cluster).run(command)).status:
            raise CommandFailed(f"{DID_NOT_RUN}: {result.message[-500:]}")
        try:
            [answer] = json.loads(result.text)
            if answer["status"] != "ok":
                raise Refused(f"{REFUSED}: {answer.get('message', answer['status'])}")
        except (ValueError, TypeError, KeyError):
            raise CommandFailed(f"{UNREADABLE}: {result.text[:200]!r}") from None
        return dict(answer)


def _read(shape: type[serializers.Serializer[None]], answer: object) -> Answer:
    """A site's own command may answer anything."""
    checked = shape(data=answer)
    if not checked.is_valid():
        raise CommandFailed(f"{UNREADABLE}: {', '.join(checked.errors)}")
    return dict(checked.validated_data)
