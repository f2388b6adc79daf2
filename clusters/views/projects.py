from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.forms.picker import PeopleField
from accounts.models import Project
from accounts.models.project import validate_new_slug
from clusters.access.projects import save_project, ways_in
from clusters.models import Cluster, ProjectPartition
from core.editing import EditedAlone, sent_once
from core.refusals import shown_in
from core.staff import staff_only
from core.widgets import SHORT_NAME_ERRORS


class ProjectForm(EditedAlone, forms.ModelForm):  # type: ignore[type-arg]
    """With a field for each partition that is this project's or nobody's."""

    coordinated_by = PeopleField(label=_("Coordinators"), required=False)

    class Meta:
        model = Project
        fields = ["name", "slug", "description", "acknowledgement"]
        help_texts = {"slug": _("One word for the project's address, such as astro.")}
        error_messages = {"slug": SHORT_NAME_ERRORS}
        widgets = {name: forms.Textarea({"rows": 2}) for name in ("description", "acknowledgement")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.places: dict[str, tuple[Cluster, str]] = {}
        if self.instance.pk:
            self.fields["slug"].help_text = _(
                "If you change it, links, site files and programs that use the old one keep working. "
                "No account or group on a cluster is renamed."
            )
            self.initial["coordinated_by"] = list(self.instance.coordinators.all())
        for cluster in Cluster.objects.all():  # Saving drops whatever has no field, connected or not.
            project_partitions = {
                project_partition.name: project_partition for project_partition in cluster.project_partitions.all()
            }
            ways = {partition.name: ways_in(partition) for partition in cluster.partitions.all()}
            for name in sorted({*ways, *project_partitions}):
                if name not in project_partitions or project_partitions[name].project_id == self.instance.pk:
                    self._offer(cluster, name, ways.get(name, []), project_partitions.get(name))

    def _offer(
        self, cluster: Cluster, name: str, ways: list[tuple[str, str]], project_partition: ProjectPartition | None
    ) -> None:
        present = [(project_partition.account, project_partition.group)] if project_partition else []
        choices = {f"{account}:{group}": _in_words(cluster, account, group) for account, group in present + ways}
        advice = _("It is open to everyone. To give it to a project, first set its AllowAccounts or AllowGroups.")
        key = f"partition-{cluster.slug}-{name}"
        self.places[key] = (cluster, name)
        self.fields[key] = forms.ChoiceField(
            label=_("%(partition)s on %(cluster)s") % {"partition": name, "cluster": cluster},
            choices={"": _("Not this project's")} | choices,
            initial=":".join(present[0]) if present else "",
            required=False,
            disabled=not choices,
            help_text="" if choices else advice,
        )

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"]
        if slug != self.instance.slug:
            validate_new_slug(slug, self.instance)
        return slug

    def clean(self) -> dict[str, Any] | None:
        for key in self.data:
            if key.startswith("partition-") and key not in self.places and self.data[key]:
                raise forms.ValidationError(
                    _("A partition that you chose has just gone, or gone to another project. Check, and save again.")
                )
        return super().clean()

    @property
    def project_partitions(self) -> list[ProjectPartition]:
        """One that the project was given after the form was drawn had no field there, and stays."""
        ways = {key: self.cleaned_data[key] if key in self.data else self[key].initial for key in self.places}
        chosen = {key: way.split(":") for key, way in ways.items() if way}
        return [
            ProjectPartition(cluster=self.places[key][0], name=self.places[key][1], account=account, group=group)
            for key, (account, group) in chosen.items()
        ]


@contextmanager
def locked_on_post(request: SignedInRequest, slug: str) -> Iterator[Project]:
    """The project of that short name, or that had it. What a sent form is checked against holds until it is saved."""
    found = Project.objects.known_as(slug)
    if request.method != "POST":
        yield get_object_or_404(found)
        return
    with transaction.atomic():
        yield get_object_or_404(found.select_for_update())


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def edit(request: SignedInRequest, slug: str = "") -> HttpResponse:
    if not slug:
        return _edit(request, Project(), gettext("New project"), reverse("projects"))
    with locked_on_post(request, slug) as project:
        return _edit(request, project, gettext("Edit %s") % project, project.get_absolute_url())


def _edit(request: SignedInRequest, project: Project, title: str, back: str) -> HttpResponse:
    form = ProjectForm(request.POST or None, instance=project)
    if form.is_valid():
        with shown_in(form):
            save_project(project, request.user, form.cleaned_data["coordinated_by"], form.project_partitions)
            messages.success(request, gettext("%(project)s has been saved.") % {"project": project})
            return redirect(project)
    return render(request, "clusters/project_edit.html", {"form": form, "title": title, "back": back})


def _in_words(cluster: Cluster, account: str, group: str) -> str:
    if not cluster.dialect.has_accounts:
        return gettext("By the queue's list of users")
    words = []
    if account:
        words.append(gettext("By the account %s") % account)
    if group:
        words.append(gettext("By the group %s") % group)
    return " + ".join(words)
