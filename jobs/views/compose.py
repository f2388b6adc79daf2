import hashlib
import uuid

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.authentication import SignedInRequest
from clusters.models import Cluster, Login
from clusters.shell import ClusterError
from jobs import folders
from jobs.composer import ComposerForm
from jobs.models import Job
from jobs.submission import submit_job, working_login


@require_http_methods(["GET", "HEAD", "POST"])
def compose(request: SignedInRequest) -> HttpResponse:
    clusters = Cluster.objects.filter(logins__user=request.user, logins__state=Login.State.READY)
    slug = request.GET.get("cluster")
    cluster = get_object_or_404(Cluster, slug=slug) if slug else clusters.first()
    if cluster is None:
        return render(request, "jobs/no_login.html")
    login = working_login(cluster, request.user)

    if request.method == "POST":
        form = shown = ComposerForm(login, request.POST)
        if form.is_valid() and "submit" in request.POST and (job := _submit(request, login, form)):
            return redirect(job)
    else:
        form = ComposerForm(login, initial={name: request.GET[name] for name in ["partition"] if name in request.GET})
        shown = ComposerForm(login, {field.name: field.initial for field in form})
        shown.is_valid()
    nonce = request.POST.get("nonce") or uuid.uuid4().hex
    context = {"form": form, "script": shown.script(), "nonce": nonce, "cluster": cluster, "clusters": clusters}
    return render(request, "jobs/compose.html", context)


@require_POST
def preview(request: SignedInRequest, slug: str) -> HttpResponse:
    form = ComposerForm(_login(request, slug), request.POST)
    form.is_valid()
    return render(
        request, "jobs/_preview.html", {"script": form.script(), "unfinished": [form[n] for n in form.errors]}
    )


@require_safe
def browse(request: SignedInRequest, slug: str) -> HttpResponse:
    login = _login(request, slug)
    context: dict[str, object] = {"cluster": login.cluster}
    try:
        typed = request.GET.get("directory", "")
        context["folder"] = folders.read_folder(login, typed) or folders.read_folder(login, "")
    except ClusterError as error:
        context["error"] = error
    return render(request, "jobs/_folders.html", context)


def _login(request: SignedInRequest, slug: str) -> Login:
    return working_login(get_object_or_404(Cluster, slug=slug), request.user)


def _submit(request: SignedInRequest, login: Login, form: ComposerForm) -> Job | None:
    directory, make, script = form.cleaned_data["directory"], form.cleaned_data["make_directory"], form.script()
    if problem := _folder_problem(login, directory, make):
        form.add_error("directory", problem)
        return None
    # A double click repeats the key; going back and changing something does not.
    key = hashlib.sha256(
        repr((request.POST.get("nonce") or uuid.uuid4(), script, directory, make)).encode()
    ).hexdigest()
    try:
        return submit_job(request.user, login.cluster, script, directory, make_directory=make, key=key)
    except ValidationError as error:
        form.add_error("commands", error)
        return None


def _folder_problem(login: Login, directory: str, make: bool) -> str | None:
    try:
        folder = folders.read_folder(login, directory)
    except ClusterError:
        return None  # The job waits for the cluster, and its folder is checked as it is sent.
    if folder is None and not make:
        return _("There is no such folder that you can enter. Choose another, or tick the box to create it.")
    if folder and not folder.writable:
        return _("You cannot write in this folder, so the job could not save its output. Choose another.")
    return None
