from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.forms.picker import PeopleField
from accounts.models import Project
from accounts.models.project import validate_new_slug
from clusters.access.projects import save_project, ways_in
from clusters.models import Cluster, ProjectPartition
from clusters.views.staff import require_staff
from core.refusals import shown_in


class ProjectForm(forms.ModelForm):  # type: ignore[type-arg]
    """With a field for each partition that is this project's or nobody's."""

    coordinated_by = PeopleField(label=_("Coordinators"), required=False)

    class Meta:
        model = Project
        fields = ["name", "slug", "description", "acknowledgement"]
        widgets = {name: forms.Textarea({"rows": 2}) for name in ("description", "acknowledgement")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.places: dict[str, tuple[Cluster, str]] = {}
        if self.instance.pk:
            self.fields["slug"].disabled = True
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
        if not self.instance.pk:
            validate_new_slug(slug)
        return slug

    @property
    def project_partitions(self) -> list[ProjectPartition]:
        chosen = {key: self.cleaned_data[key].split(":") for key in self.places if self.cleaned_data[key]}
        return [
            ProjectPartition(cluster=self.places[key][0], name=self.places[key][1], account=account, group=group)
            for key, (account, group) in chosen.items()
        ]


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: SignedInRequest, slug: str = "") -> HttpResponse:
    require_staff(request)
    form = ProjectForm(request.POST or None, instance=get_object_or_404(Project, slug=slug) if slug else None)
    if form.is_valid():
        with shown_in(form):
            save_project(form.instance, request.user, form.cleaned_data["coordinated_by"], form.project_partitions)
            return redirect(form.instance)
    return render(request, "clusters/project_edit.html", {"form": form, "is_new": not slug})


def _in_words(cluster: Cluster, account: str, group: str) -> str:
    if not cluster.dialect.has_accounts:
        return gettext("By the queue's list of users")
    words = []
    if account:
        words.append(gettext("By the account %s") % account)
    if group:
        words.append(gettext("By the group %s") % group)
    return " + ".join(words)
