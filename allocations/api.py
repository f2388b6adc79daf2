from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet, StaffViewSet
from accounts.models import ApiToken, User
from allocations import run_lists
from allocations.forms import clusters_with_usage
from allocations.models import Run
from allocations.reports import waste
from allocations.reports.groupings import GROUPS
from allocations.reports.overview import Overview
from allocations.reports.report import Lines, Report


class PeriodQuerySerializer(serializers.Serializer[None]):
    cluster = serializers.SlugField(required=False)
    start = serializers.DateField(required=False, help_text="Default: 29 days ago.")
    end = serializers.DateField(required=False, help_text="Default: today.")


class UsageQuerySerializer(PeriodQuerySerializer):
    by = serializers.ChoiceField(list(GROUPS), default="person")


class RunQuerySerializer(UsageQuerySerializer):
    group_id = serializers.IntegerField(
        required=False, min_value=0, max_value=2**63 - 1, help_text="From `usage/` or `waste/`, with the same `by`."
    )


class WasteQuerySerializer(PeriodQuerySerializer):
    by = serializers.ChoiceField(waste.GROUPINGS, default="person")


def report_for(reader: User, wanted: dict[str, Any]) -> Report:
    cluster = clusters_with_usage(reader).filter(slug=wanted["cluster"]).first() if "cluster" in wanted else None
    if "cluster" in wanted and not cluster:
        raise serializers.ValidationError({"cluster": _("There is no such cluster.")})
    period = Report.usual_period() | {name: wanted[name] for name in ("start", "end") if name in wanted}
    return Report(reader, wanted.get("by", "month"), period["start"], period["end"], cluster=cluster)


class UsageSerializer(serializers.Serializer[Any]):
    period = serializers.DateField()
    group = serializers.CharField()
    group_id = serializers.IntegerField(help_text="For `runs/`. One group may have several ids, and any will do.")
    core_hours = serializers.FloatField()
    gpu_hours = serializers.FloatField()
    has_unknown_gpus = serializers.BooleanField(help_text="`gpu_hours` leaves out runs whose GPUs were not recorded.")
    memory_gib_hours = serializers.FloatField()
    billing_hours = serializers.FloatField()
    runs = serializers.IntegerField(help_text="Those that ended in the period.")


class UsageViewSet(ApiViewSet):
    scope = ApiToken.Scope.STATUS
    serializer_class = UsageSerializer

    @extend_schema(parameters=[UsageQuerySerializer])
    def list(self, request: Request) -> Response:
        """The usage that concerns you: by day, or for more than 92 days by month."""
        return self.show_page(Lines(report_for(self.actor, self.query(UsageQuerySerializer))))


class RunSerializer(serializers.ModelSerializer[Run]):
    cluster = serializers.CharField(source="consumer.cluster.slug")
    owner = serializers.CharField(source="consumer.owner")
    account = serializers.CharField(source="consumer.account")
    partition = serializers.CharField(source="consumer.partition")
    gpu_model = serializers.CharField(source="consumer.gpu_model")
    state = serializers.CharField(help_text="`running`, a job's final state, `requeued` or `resized`.")
    started_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField(allow_null=True)
    seconds = serializers.IntegerField(help_text="Of the whole run, also outside the days that were asked for.")

    class Meta:
        model = Run
        fields = [
            *("cluster", "scheduler_id", "name", "owner", "account", "partition", "state", "exit_code"),
            *("started_at", "ended_at", "seconds", "time_limit", "nodes", "cpus", "memory_mib", "billing"),
            *("gpus", "gpu_model", "cpu_seconds", "peak_memory_mib", "gpu_percent"),
        ]


class RunViewSet(ApiViewSet):
    scope = ApiToken.Scope.JOBS
    serializer_class = RunSerializer

    @extend_schema(parameters=[RunQuerySerializer])
    def list(self, request: Request) -> Response:
        """The runs behind the usage that concerns you, newest first. What was not measured is null."""
        wanted = self.query(RunQuerySerializer)
        report = report_for(self.actor, wanted)
        like = get_object_or_404(report.consumers, pk=wanted["group_id"]) if "group_id" in wanted else None
        page = self.paginate_queryset(run_lists.listed(report.runs(like), self.actor)) or []
        shown = run_lists.as_shown_to(self.actor, page)
        return self.get_paginated_response(self.get_serializer(shown, many=True).data)


class WasteSerializer(serializers.Serializer[Any]):
    group = serializers.CharField()
    group_id = serializers.IntegerField()

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        figures = {name: serializers.FloatField(source=f"figures.{name}", allow_null=True) for name in waste.FIGURES}
        return super().get_fields() | figures


class WasteViewSet(ApiViewSet):
    scope = ApiToken.Scope.STATUS
    serializer_class = WasteSerializer

    @extend_schema(parameters=[WasteQuerySerializer])
    def list(self, request: Request) -> Response:
        """What was held and not used, with the most idle core-hours first. What was not measured is null."""
        table = waste.WasteTable.of(report_for(self.actor, self.query(WasteQuerySerializer)))
        return self.show_page(table.written(table.ranked()))


class LoadSerializer(serializers.Serializer[Any]):
    period = serializers.DateField(help_text="A day, or for more than 92 days the first of a month or a year.")
    core_hours = serializers.FloatField(allow_null=True, help_text="Null is unknown.")
    core_capacity_hours = serializers.FloatField()
    gpu_hours = serializers.FloatField(allow_null=True, help_text="Null is unknown, or a cluster with no GPUs.")
    gpu_capacity_hours = serializers.FloatField()


class WaitingTimeSerializer(serializers.Serializer[Any]):
    partition = serializers.CharField()
    least_cores = serializers.IntegerField()
    most_cores = serializers.IntegerField(allow_null=True)
    runs = serializers.IntegerField()
    mean_seconds = serializers.IntegerField()
    half_within_seconds = serializers.IntegerField(allow_null=True, help_text="Null is more than three days.")
    nine_in_ten_within_seconds = serializers.IntegerField(allow_null=True)


class OutcomeSerializer(serializers.Serializer[Any]):
    state = serializers.CharField()
    runs = serializers.IntegerField()
    core_hours = serializers.FloatField()


class OverviewSerializer(serializers.Serializer[Any]):
    cluster = serializers.CharField(source="cluster.slug")
    loads = LoadSerializer(many=True)
    waits = WaitingTimeSerializer(many=True)
    outcomes = OutcomeSerializer(many=True)


class UtilisationViewSet(StaffViewSet):
    scope = ApiToken.Scope.STATUS
    serializer_class = OverviewSerializer

    @extend_schema(parameters=[PeriodQuerySerializer])
    def list(self, request: Request) -> Response:
        """For staff: each cluster's use against its capacity, its waiting times and its outcomes."""
        return self.show_page(Overview.each_in(report_for(self.actor, self.query(PeriodQuerySerializer))))
