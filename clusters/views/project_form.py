from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.forms.picker import PeopleField
from accounts.models import Project
from accounts.models.project import validate_new_slug
from clusters.access.projects import ways_in
from clusters.models import Catalog, Cluster, ProjectAccount, ProjectPartition
from clusters.models.cluster import validate_account
from core.editing import EditedAlone
from core.widgets import SHORT_NAME_ERRORS


class AccountsField(forms.CharField):
    """The project's own accounts on one cluster."""

    def __init__(self, cluster: Cluster, present: list[str]) -> None:
        super().__init__(
            label=_("Slurm accounts on %(cluster)s") % {"cluster": cluster},
            help_text=_("Usually one. Members run jobs under it, and new students of its supervisors start in it."),
            initial=" ".join(present),
            max_length=2000,
            required=False,
            widget=forms.TextInput({"class": "mono", "spellcheck": "false", "autocapitalize": "none"}),
        )
        self.cluster, self.present = cluster, present

    def clean(self, value: Any) -> list[str]:
        names = list(dict.fromkeys(super().clean(value).lower().replace(",", " ").split()))
        listed = Catalog.objects.filter(cluster=self.cluster).values_list("accounts", flat=True).first() or []
        known = {account["name"] for account in listed}
        for name in names:
            validate_account(name)
            if known and name not in known and name not in self.present:
                words = _("Slurm has no account %(name)s. One that was just made takes up to five minutes to appear.")
                raise forms.ValidationError(words % {"name": name})
        return names


class ProjectForm(EditedAlone, forms.ModelForm):  # type: ignore[type-arg]
    """With a field for each cluster's accounts, and for each partition that this project could own or share."""

    coordinated_by = PeopleField(label=_("Coordinators"), required=False)

    class Meta:
        model = Project
        fields = ["name", "slug", "parent", "description", "acknowledgement"]
        help_texts = {
            "slug": _("One word for the project's address, such as astro."),
            "parent": _("The coordinators of that project manage this one too. Nothing is moved in Slurm."),
        }
        error_messages = {"slug": SHORT_NAME_ERRORS}
        widgets = {name: forms.Textarea({"rows": 2}) for name in ("description", "acknowledgement")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.places: dict[str, tuple[Cluster, str]] = {}
        self.account_fields: dict[str, AccountsField] = {}
        parents = Project.objects.filter(Q(archived_at=None) | Q(pk=self.instance.parent_id))
        self.fields["parent"].queryset = parents.exclude(pk=self.instance.pk)  # type: ignore[attr-defined]
        if self.instance.pk:
            self.fields["slug"].help_text = _(
                "If you change it, links, site files and programs that use the old one keep working. "
                "No account or group on a cluster is renamed."
            )
            self.initial["coordinated_by"] = list(self.instance.coordinators.all())
        for cluster in Cluster.objects.all():  # Saving drops whatever has no field, connected or not.
            self._ask_for_accounts(cluster)
            owners = list(cluster.project_partitions.select_related("project"))
            ways = {partition.name: ways_in(partition) for partition in cluster.partitions.all()}
            for name in sorted({*ways, *(row.name for row in owners)}):
                self._offer(cluster, name, ways.get(name, []), [row for row in owners if row.name == name])

    def _ask_for_accounts(self, cluster: Cluster) -> None:
        present = [account.name for account in cluster.project_accounts.own().filter(project=self.instance.pk)]
        if present or (cluster.dialect.has_accounts and cluster.is_connected and cluster.keeps_history):
            key = f"accounts-{cluster.slug}"
            self.fields[key] = self.account_fields[key] = AccountsField(cluster, present)

    def _offer(self, cluster: Cluster, name: str, ways: list[tuple[str, str]], owners: list[ProjectPartition]) -> None:
        present = [(row.account, row.group) for row in owners if row.project_id == self.instance.pk]
        others = [row for row in owners if row.project_id != self.instance.pk]
        if cluster.dialect.has_accounts:
            ways = [way for way in ways if all(way != (row.account, row.group) for row in others)]
        if others and not (present or ways):
            return
        shared = _("Also for the members of %s.") % ", ".join(str(row.project) for row in others) if others else ""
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
            help_text=shared if choices else advice,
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
    def accounts(self) -> list[ProjectAccount]:
        return [
            ProjectAccount(cluster=field.cluster, name=name)
            for key, field in self.account_fields.items()
            for name in (self.cleaned_data[key] if key in self.data else field.present)
        ]

    @property
    def project_partitions(self) -> list[ProjectPartition]:
        """One that the project was given after the form was drawn had no field there, and stays."""
        ways = {key: self.cleaned_data[key] if key in self.data else self[key].initial for key in self.places}
        chosen = {key: way.split(":") for key, way in ways.items() if way}
        return [
            ProjectPartition(cluster=self.places[key][0], name=self.places[key][1], account=account, group=group)
            for key, (account, group) in chosen.items()
        ]


def _in_words(cluster: Cluster, account: str, group: str) -> str:
    if not cluster.dialect.has_accounts:
        return gettext("By the queue's list of users")
    words = []
    if account:
        words.append(gettext("By the account %s") % account)
    if group:
        words.append(gettext("By the group %s") % group)
    return " + ".join(words)
