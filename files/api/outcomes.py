"""How the end of a transfer looks in the API."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse
from rest_framework import serializers
from rest_framework.settings import api_settings

from clusters.shell import ClusterError
from files.paths import RemotePath
from files.transfers import outcomes

Report = dict[str, Any]


class PieceSerializer(serializers.Serializer[Any]):
    end = serializers.IntegerField(help_text="It begins where the one before it ends.")
    sha256 = serializers.CharField()


class ReceivedSerializer(serializers.Serializer[Any]):
    received = serializers.IntegerField(help_text="The offset of the next piece.")
    pieces = PieceSerializer(many=True, required=False, help_text="Only in the answer to GET.")


class EntryProblemSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    code = serializers.CharField()
    detail = serializers.CharField()
    stamp = serializers.CharField(required=False, help_text="Of the file that is in the way.")


class BatchResultSerializer(serializers.Serializer[Any]):
    written = serializers.IntegerField()
    problems = EntryProblemSerializer(many=True)


def success(report: Report, place: RemotePath) -> HttpResponse | None:
    """None if it is not one."""
    match report["outcome"]:
        case "written" | "discarded" | "done":
            return HttpResponse(status=204)
        case "received":
            return JsonResponse(ReceivedSerializer(report).data)
        case "batch":
            problems = [
                {"name": one["name"]} | _error(outcomes.problem_in(one, place))[0] for one in report["problems"]
            ]
            return JsonResponse(BatchResultSerializer({"written": report["written"], "problems": problems}).data)
    return None


def refusal(problem: ValidationError | ClusterError) -> HttpResponse:
    body, status = _error(problem)
    return JsonResponse(body, status=status)


def _error(problem: ValidationError | ClusterError) -> tuple[dict[str, Any], int]:
    handler: Any = api_settings.EXCEPTION_HANDLER
    response, stamp = handler(problem, {}), getattr(problem, "stamp", "")
    return response.data | ({"stamp": stamp} if stamp else {}), response.status_code
