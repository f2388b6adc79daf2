"""Staff connect a cluster, confirm its host key, read what to run on it, and check the result."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts.authentication import SignedInRequest
from clusters.connections import unconfirmed_host_key
from clusters.models import Cluster
from clusters.setup import host_keys, instructions, settings
from clusters.setup.helper_archive import helper_archive
from clusters.shell import ClusterError
from clusters.snapshot.capacity import Capacity
from clusters.views.staff import require_staff
from core.refusals import shown_in

WATCH, SUBMIT, PROVISION = "watch", "submit", "provision"


class ClusterForm(forms.ModelForm):  # type: ignore[type-arg]
    stage = forms.ChoiceField(
        label=_("What the portal does"),
        choices={
            WATCH: _("Only show the queue and nodes"),
            SUBMIT: _("Also submit jobs; staff create accounts manually"),
            PROVISION: _("Also create accounts"),
        },
        help_text=_("The first needs only an ordinary login. You can change this later."),
    )

    class Meta:
        model = Cluster
        fields = [
            "name",
            "slug",
            "host",
            "port",
            "operator",
            "identity",
            "default_account",
            "jump_host",
            "jump_port",
            "jump_user",
        ]
        labels = {
            "host": _("Login node"),
            "port": _("Port"),
            "operator": _("Operator login (the portal's own)"),
            "identity": _("How it logs in as a person"),
            "default_account": _("Default account (everyone joins it)"),
            "jump_host": _("Jump host"),
            "jump_port": _("Jump host port"),
            "jump_user": _("Jump host login"),
        }
        help_texts = {
            "identity": _("Certificates need two lines in sshd_config."),
            "default_account": _("Such as general, on Slurm with accounting. Otherwise leave it empty."),
        }

    def __init__(self, data: Any, instance: Cluster) -> None:
        stage = WATCH if instance.is_read_only else PROVISION if instance.helper else SUBMIT
        super().__init__(data, instance=instance, initial={"stage": stage})
        self.fields["slug"].disabled = bool(instance.pk)

    def cluster(self) -> Cluster:
        cluster: Cluster = self.instance
        stage = self.cleaned_data["stage"]
        cluster.is_read_only = stage == WATCH
        cluster.helper = (cluster.helper or instructions.HELPER) if stage == PROVISION else ""
        return cluster


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: SignedInRequest, slug: str = "") -> HttpResponse:
    require_staff(request)
    new = Cluster(operator="portal", is_read_only=True, detects_scheduler=True)
    form = ClusterForm(request.POST or None, _cluster(slug) if slug else new)
    if form.is_valid():
        with shown_in(form):
            settings.save_cluster(form.cluster(), request.user)
            return redirect("cluster-connection", form.instance.slug)
    return render(request, "clusters/connection_edit.html", {"form": form, "is_new": not slug})


@require_http_methods(["GET", "HEAD", "POST"])
def connection(request: SignedInRequest, slug: str) -> HttpResponse:
    require_staff(request)
    cluster, context = _cluster(slug), dict[str, object]()
    if "give-logins" in request.POST:
        settings.give_logins(cluster, request.user)
        return redirect(request.path)
    needs_key = cluster.refused_host_key or not cluster.host_keys or (cluster.jump_host and not cluster.jump_host_keys)
    if needs_key and not getattr(request, "htmx", False):
        try:
            offered = unconfirmed_host_key(cluster)
        except ClusterError as error:
            context["error"] = error
        else:
            if "add" in request.POST:
                host_keys.add_login_node(cluster, request.user, offered, request.POST["add"])
                return redirect(request.path)
            if "confirm" in request.POST:
                host_keys.confirm(cluster, request.user, offered, request.POST["confirm"])
                return redirect(request.path)
            context |= {"offer": offered, "other_node": offered or host_keys.last_refused(cluster)}
    if "check" in request.POST:
        context["findings"] = settings.check_now(cluster, request.user)
    context |= {
        "cluster": cluster,
        "needs_key": needs_key,
        "steps": instructions.steps(cluster),
        "capacity": Capacity(list(cluster.nodes.all())),
        "left_out": len(settings.approved_without_login(cluster)),
    }
    return render(request, "clusters/connection.html", context)


@require_safe
def helper(request: SignedInRequest) -> HttpResponse:
    require_staff(request)
    headers = {"Content-Disposition": 'attachment; filename="cluster-portal-helper"'}
    return HttpResponse(helper_archive(), "application/octet-stream", headers=headers)


def _cluster(slug: str) -> Cluster:
    return get_object_or_404(Cluster.objects.connected(), slug=slug)
