from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from clusters.models import Cluster, Identity
from core.editing import sent_once
from core.staff import staff_only
from portal.console.clusters.forms import ClusterForm, NewClusterForm


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def add(request: SignedInRequest) -> HttpResponse:
    cluster = Cluster(operator="portal", is_read_only=True, detects_scheduler=True)
    form = NewClusterForm(request.POST or None, cluster)
    if form.is_valid() and form.save(request.user):
        messages.success(request, _("%s is added. Only administrators see it until it works.") % cluster)
        return redirect("cluster-connection", cluster.slug)
    return render(request, "console/clusters/new.html", {"form": form})


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def edit(request: SignedInRequest, slug: str) -> HttpResponse:
    cluster = get_object_or_404(Cluster.objects.managed(), slug=slug)
    if request.method != "POST":
        return _show(request, ClusterForm(None, cluster))
    with transaction.atomic():
        cluster = get_object_or_404(Cluster.objects.select_for_update(), pk=cluster.pk)
        form, earlier_ca = ClusterForm(request.POST, cluster), cluster.ca_public_key
        is_saved = form.is_valid() and form.save(request.user)
    if not is_saved:
        return _show(request, form)
    messages.success(request, _("The settings of %s are saved.") % cluster)
    if cluster.ca_public_key != earlier_ca and cluster.identity == Identity.CERTIFICATE and not cluster.is_read_only:
        words = _("The operator or the address has changed, so the CA has a new key. Have root run the lines again.")
        messages.warning(request, words)
    # Whatever changes how it is reached also changes the lines that its root has to run.
    if form.changes_connection and not cluster.is_retired:
        return redirect("cluster-connection", slug)
    return redirect(cluster)


def _show(request: SignedInRequest, form: ClusterForm) -> HttpResponse:
    return render(request, "console/clusters/edit.html", {"form": form, "cluster": form.cluster})
