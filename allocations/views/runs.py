from typing import Any

from django.db.models import F, QuerySet
from django.http import Http404, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from allocations import run_lists
from allocations.forms import ReportForm
from allocations.ledger import tenures
from allocations.models import Run
from allocations.models.ledger import RUN_STATES
from core.paging import SearchPaginator
from core.sorting import sort_by
from core.spreadsheets import csv_download

PAGE_SIZE = 50
SORTS = {"started": "started", **{name: name for name in run_lists.ORDERS}}
COLUMNS = ("cpus", "gpus", "memory_mib", "billing", "cpu_seconds", "peak_memory_mib", "gpu_percent")


@require_safe
def runs_behind(request: SignedInRequest) -> HttpResponseBase:
    """The search field is for the runs, so the report's own search comes as `among`."""
    report = ReportForm(request, q=request.GET.get("among", "")).report()
    group = request.GET.get("group", "")
    if report is None or not (group == "" or (group.isdecimal() and len(group) < 19)):
        raise Http404
    like = get_object_or_404(report.consumers, pk=group) if group else None
    context = {"report": report, "group": like and report.grouping.name_of(like), "shows_owner": True}
    return _list(request, report.runs(like), context)


@require_safe
def own_runs(request: SignedInRequest) -> HttpResponseBase:
    return _list(request, run_lists.own_runs(request.user), {"undecided": tenures.undecided(request.user)})


def _list(request: SignedInRequest, runs: QuerySet[Run], context: dict[str, Any]) -> HttpResponseBase:
    found = run_lists.listed(runs, request.user, request.GET.get("q", ""), request.GET.get("state", ""))
    found = sort_by(request, found, SORTS)
    if "csv" in request.GET:
        return _as_csv(request, found)
    with_hours = found.annotate(held=F("held"), idle=F("idle"))
    page = SearchPaginator(with_hours, PAGE_SIZE).get_page(request.GET.get("page"))
    shown = list(run_lists.as_shown_to(request.user, page))
    return render(
        request, "allocations/runs.html", context | {"page": page, "runs": shown, "states": RUN_STATES.items()}
    )


def _as_csv(request: SignedInRequest, runs: QuerySet[Run]) -> HttpResponseBase:
    header = ["cluster", "job", "name", "user", "account", "partition", "gpu_model", "state", "start", "end", "seconds"]
    rows = (
        [
            *(run.consumer.cluster.slug, run.scheduler_id, run.name, run.consumer.owner, run.consumer.account),
            *(run.consumer.partition, run.consumer.gpu_model, run.state, run.started_at.isoformat()),
            *(run.ended_at.isoformat() if run.ended_at else "", run.seconds),
            *("" if (value := getattr(run, name)) is None else value for name in COLUMNS),
        ]
        for run in run_lists.as_shown_to(request.user, runs.iterator(2000))
    )
    return csv_download("runs", [*header, *COLUMNS], rows)
