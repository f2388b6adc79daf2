from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from accounts.models import Project, User
from clusters.models import Cluster
from core.sorting import sort_by
from jobs.composer import saved
from jobs.models import JobTemplate

EVERYONE = "*"
PAGE_SIZE = 50
SORTS = {"name": "name", "cluster": "cluster__name", "author": "owner__name"}


class TemplateForm(forms.Form):
    prefix = "template"
    name = forms.CharField(
        label=_("Template name"),
        max_length=100,
        help_text=_("It replaces a template of yours that has the same name and audience."),
    )
    description = forms.CharField(label=_("Description"), max_length=300, required=False)
    audience = forms.ChoiceField(label=_("Who can use it"), required=False)

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data, use_required_attribute=False)
        self.projects = {project.slug: project for project in Project.objects.joined_by(user)}
        choices = {"": _("Only me"), **self.projects, **({EVERYONE: _("Everyone")} if user.is_staff else {})}
        self.fields["audience"].choices = list(choices.items())  # type: ignore[attr-defined]


@require_safe
def template_list(request: SignedInRequest) -> HttpResponse:
    templates = JobTemplate.objects.visible_to(request.user).select_related("cluster", "owner", "project")
    if words := request.GET.get("q", "").replace("\0", "").strip()[:200]:
        templates = templates.filter(Q(name__icontains=words) | Q(description__icontains=words))
    page = Paginator(sort_by(request, templates, SORTS), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(template, saved.may_delete(template, request.user)) for template in page]
    return render(request, "jobs/templates.html", {"page": page, "rows": rows})


@require_POST
def save(request: SignedInRequest, slug: str) -> HttpResponse:
    """Answers with a fragment, so that the composer stays as it is."""
    form, cluster = (
        TemplateForm(request.user, request.POST),
        get_object_or_404(Cluster.objects.visible_to(request.user), slug=slug),
    )
    if form.is_valid():
        data = form.cleaned_data
        template = JobTemplate(
            cluster=cluster,
            name=data["name"],
            description=data["description"],
            project=form.projects.get(data["audience"]),
            site_wide=data["audience"] == EVERYONE,
            script=request.POST.get("script", ""),
        )
        try:
            saved.save_template(template, request.user)
        except ValidationError as error:
            form.add_error(None, error)
    return render(request, "jobs/composer/_save_template.html", {"template_form": form, "cluster": cluster})


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    saved.delete_template(get_object_or_404(JobTemplate.objects.visible_to(request.user), pk=pk), request.user)
    messages.success(request, _("The template is deleted."))
    return redirect("templates")
