"""The form with a cluster's settings. The site file's schema and the models check its values, in `services`."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.models import Cluster, Identity
from clusters.models.cluster import SCHEDULER_TITLES
from clusters.setup.settings import FIXED_BY_LOGINS
from core.editing import EditedAlone
from core.widgets import SHORT_NAME_ERRORS
from portal.console.clusters import keys
from portal.console.clusters.fields import LinesField, Rows, TextField
from portal.console.clusters.services import save_settings
from portal.site_file import export
from storage.models.settings import Holder, Method

WATCH, SUBMIT, PROVISION = "watch", "submit", "provision"
SHOWN_AT = {"is_read_only": "stage", "makes_accounts": "stage"}

GPU_MEMORY = Rows(
    "gpu_memory_gb",
    _("GPU memory"),
    _("Shown beside each named size. A model whose name has its memory, such as a100-80gb, needs no row."),
    {
        "model": forms.CharField(label=_("GPU model"), required=False),
        "gb": forms.IntegerField(label=_("Memory (GB)"), required=False),
    },
    needed=("model", "gb"),
    to_rows=lambda stored: [{"model": model, "gb": gb} for model, gb in stored.items()],
    from_rows=lambda rows: {row["model"]: row["gb"] for row in rows},
)
AUTOSCALING = Rows(
    "autoscaling",
    _("Autoscaling partitions"),
    _("Those whose nodes are made on demand, with one row for each shape of machine."),
    {
        "partition": forms.CharField(label=_("Partition"), required=False),
        "constraint": forms.CharField(label=_("Constraint"), required=False),
        "max_nodes": forms.IntegerField(label=_("Maximum nodes"), required=False),
        "max_nodes_per_job": forms.IntegerField(label=_("Maximum nodes per job"), required=False),
    },
    needed=("partition",),
)
BOOKMARKS = Rows(
    "bookmarks",
    _("Bookmarks"),
    _("Folders that Files offers everyone, such as /scratch/$USER. $USER stands for each person's login."),
    {
        "name": forms.CharField(label=_("Name"), required=False),
        "path": forms.CharField(label=_("Path"), required=False),
    },
    needed=("name", "path"),
)
CHARTS = Rows(
    "charts",
    _("Charts"),
    _("With none, the portal charts busy cores and the GPUs' use, temperature and power. A query can use $nodes."),
    {
        "title": forms.CharField(label=_("Title"), required=False),
        "unit": forms.CharField(label=_("Unit"), required=False),
        "query": TextField(label=_("Prometheus query"), rows=2),
    },
    needed=("title", "query"),
)
FILE_SYSTEMS = Rows(
    "file_systems",
    _("File systems"),
    _(
        "Those whose quotas people see. The home is read even if it has no row. A path can use $USER, "
        "or $PROJECT for each project's short name. Choose df only where it shows a quota, and not the whole disk."
    ),
    {
        "name": forms.CharField(label=_("Name"), required=False),
        "path": forms.CharField(label=_("Path"), required=False),
        "method": forms.ChoiceField(label=_("Read by"), required=False, choices=[("", "—"), *Method.choices]),
        "quota_of": forms.ChoiceField(label=_("Quota of"), required=False, choices=[("", "—"), *Holder.choices]),
        "project": forms.CharField(label=_("Only for the project"), required=False),
        "command": forms.CharField(label=_("Command's name"), required=False),
    },
    needed=("name", "path"),
)


class NewClusterForm(forms.Form):
    """What it takes to connect one."""

    name = forms.CharField(label=_("Name"), help_text=_("What people call it."))
    slug = forms.SlugField(
        label=_("Short name"),
        error_messages=SHORT_NAME_ERRORS,
        help_text=_("For URLs and the API. It cannot change later."),
    )
    host = forms.CharField(label=_("Login node"), help_text=_("Such as login.cluster.example.org."))
    port = forms.IntegerField(label=_("Port"))
    operator = forms.CharField(
        label=_("Operator login (the portal's own)"), help_text=_("The Unix account with which it reads the queue.")
    )
    scheduler = forms.ChoiceField(
        label=_("Scheduler"), required=False, choices=[("", _("Detect automatically")), *SCHEDULER_TITLES]
    )
    jump_host = forms.CharField(label=_("Jump host"), required=False)
    jump_port = forms.IntegerField(label=_("Jump host port"))
    jump_user = forms.CharField(
        label=_("Jump host login"), required=False, help_text=_("Leave it empty to use the operator login.")
    )
    host_keys = LinesField(
        label=_("The login node's keys"),
        help_text=_("One public key or SHA256 fingerprint a line. With none, the connection page offers the host's."),
    )
    jump_host_keys = LinesField(label=_("The jump host's keys"))
    stage = forms.ChoiceField(
        label=_("What the portal does"),
        choices={
            WATCH: _("Only show the queue and nodes"),
            SUBMIT: _("Also submit jobs; staff create accounts manually"),
            PROVISION: _("Also create accounts"),
        },
        help_text=_("The first needs only an ordinary login. You can change this later."),
    )
    identity = forms.ChoiceField(
        label=_("How it logs in as a person"),
        choices=Identity.choices,
        help_text=_("Certificates need two lines in sshd_config."),
    )
    default_account = forms.CharField(
        label=_("Default account (everyone joins it)"),
        required=False,
        help_text=_("Such as general, on Slurm with accounting. Otherwise leave it empty."),
    )

    lists: tuple[Rows, ...] = ()

    def __init__(self, data: Any, cluster: Cluster) -> None:
        self.cluster, self.stored = cluster, keys.flattened(export.settings_of(cluster))
        stage = WATCH if cluster.is_read_only else PROVISION if cluster.helper else SUBMIT
        super().__init__(data, initial=self.stored | {"stage": stage})

    def clean(self) -> dict[str, Any]:
        return self.cleaned_data | {rows.key: rows.clean_in(self) for rows in self.lists}

    def save(self, actor: User) -> bool:
        """Gives whether it did. If not, the form has the reasons."""
        changed = {name.partition("-")[0] for name in self.changed_data} if self.cluster.pk else set(self.fields)
        values = {key: value for key, value in self.cleaned_data.items() if key in changed and key in keys.EDITABLE}
        makes_accounts = None
        if "stage" in changed:
            values["is_read_only"] = self.cleaned_data["stage"] == WATCH
            makes_accounts = self.cleaned_data["stage"] == PROVISION
        try:
            save_settings(self.cluster, actor, values, makes_accounts)
        except ValidationError as error:
            for name, message in self._placed(error):
                self.add_error(name, message)
        return not self.errors

    def _placed(self, error: ValidationError) -> Iterator[tuple[str | None, str]]:
        titles = {rows.key: rows.title for rows in self.lists}
        for key, messages in error.update_error_dict({}).items():
            name, words = SHOWN_AT.get(key, key), " ".join(ValidationError(messages).messages)
            if name in self.fields:
                yield name, words
            else:
                yield None, words if key == NON_FIELD_ERRORS else f"{titles.get(key, key)}: {words}"


class ClusterForm(EditedAlone, NewClusterForm):
    default_account_for_all = forms.BooleanField(
        label=_("Also for newcomers who start in a project's account"),
        required=False,
        help_text=_("Their jobs under the default account are then outside the project's limits."),
    )
    confirms_on_node = forms.BooleanField(
        label=_("Test each new login with a job"),
        required=False,
        help_text=_("For a cluster whose compute nodes learn of new accounts late."),
    )
    poll_seconds = forms.IntegerField(
        label=_("Seconds between polls"), help_text=_("Each poll reads the queue, the nodes and the partitions.")
    )
    follow_seconds = forms.IntegerField(
        label=_("Seconds between polls of the portal's jobs"), help_text=_("Only while one of them is in the queue.")
    )
    hides_others_jobs = forms.BooleanField(
        label=_("Hide other people's jobs"),
        required=False,
        help_text=_("The queue then shows their names, owners and accounts to administrators alone."),
    )
    storage_notes = TextField(label=_("Notes on storage"), help_text=_("On scratch, quotas and backups, for Files."))
    trash_days = forms.IntegerField(label=_("Days that deleted files stay in the trash"))
    shares_from_private_folders = forms.BooleanField(
        label=_("Allow sharing from inside a private home or folder"),
        required=False,
        help_text=_(
            "A colleague is then let through it. A world-readable file that is put there later is open to them, "
            "by name, for up to 15 minutes."
        ),
    )
    preemptible_partitions = LinesField(
        label=_("Preemptible partitions"), help_text=_("Those whose nodes a cloud may take back, one a line.")
    )
    site_options = LinesField(
        label=_("Options that plug-ins add to sbatch"),
        help_text=_("One a line, such as x11, or image= for one that takes a value."),
    )
    chunks_span_vnodes = forms.BooleanField(
        label=_("On PBS, a chunk may span vnodes"),
        required=False,
        help_text=_("Turn it off where a hook keeps each chunk on one vnode."),
    )
    stuck_minutes = forms.IntegerField(
        label=_("Minutes that a cloud node may take to start"), help_text=_("Then the job's owner and staff are told.")
    )
    session_minutes = forms.IntegerField(label=_("Maximum session length, in minutes"))
    sessions_per_person = forms.IntegerField(label=_("Sessions per person"), help_text=_("0 turns them off."))
    session_idle_minutes = forms.IntegerField(
        label=_("Minutes until an idle session is ended"), help_text=_("Its owner is warned first. 0 means never.")
    )
    session_apps = LinesField(
        label=_("Apps that are offered"),
        help_text=_("One a line, such as jupyterlab, vscode, desktop, tensorboard or shell. With none, all are."),
    )
    session_partitions = LinesField(
        label=_("Partitions for sessions"), help_text=_("One a line. With none, a session may use any.")
    )
    terminals_per_person = forms.IntegerField(label=_("Terminals per person"), help_text=_("0 turns them off."))
    terminal_idle_minutes = forms.IntegerField(label=_("Minutes until an idle terminal is closed"))
    session_notes = TextField(label=_("Notes on sessions"), help_text=_("Shown on the page that starts one."))
    prometheus_url = forms.CharField(
        label=_("Address of Prometheus"), required=False, help_text=_("It turns on the charts of a job's nodes.")
    )
    grafana_url = forms.CharField(
        label=_("Link to Grafana"), required=False, help_text=_("It can use $job, $node, $start and $end.")
    )
    gpu_use_query = forms.CharField(
        label=_("Query for a job's GPU use"),
        required=False,
        help_text=_("In percent, on average. It can use $job, $nodes and $seconds. The default is for dcgm-exporter."),
    )
    accounting_log = forms.CharField(
        label=_("Folder of PBS's accounting log"), required=False, help_text=_("The operator must be able to read it.")
    )

    lists = (GPU_MEMORY, AUTOSCALING, BOOKMARKS, CHARTS, FILE_SYSTEMS)

    def __init__(self, data: Any, cluster: Cluster) -> None:
        super().__init__(data, cluster)
        self.fields["slug"].disabled = True
        for rows in self.lists:
            rows.add_to(self, self.stored[rows.key])
        self.has_logins = cluster.logins.exists()
        for name in FIXED_BY_LOGINS if self.has_logins else ():
            self._show_as_fixed(name)

    def _show_as_fixed(self, name: str) -> None:
        """Not disabled, or a change from a form that was drawn before the first login would be dropped in silence."""
        field = self.fields[name]
        widget = field.widget
        if self.is_bound and field.has_changed(self.initial[name], self[name].data):
            return  # Its sender must be able to put it back.
        if isinstance(widget, forms.Select):
            widget.choices = [choice for choice in widget.choices if choice[0] == self.initial[name]]
        else:
            widget.attrs["readonly"] = True

    @property
    def tables(self) -> dict[str, tuple[Rows, list[dict[str, forms.BoundField]]]]:
        return {rows.key: (rows, rows.cells_in(self)) for rows in self.lists}

    @property
    def file_only(self) -> dict[str, Any]:
        app_names = ", ".join(app["name"] for app in self.stored["apps"])
        names = {"apps": app_names, "quota_commands": ", ".join(self.stored["quota_commands"])}
        return {key: self.stored[key] for key in keys.FILE_ONLY} | names

    @property
    def changes_connection(self) -> bool:
        return any(name in NewClusterForm.base_fields for name in self.changed_data if name != "name")
