"""For a new database, which it makes in a fraction of the time. An older one takes the steps that this replaces."""

import re
import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import clusters.encryption
import core.encryption


class Migration(migrations.Migration):
    replaces = [
        ("clusters", "0001_initial"),
        ("clusters", "0002_saved_permits_and_closures"),
        ("clusters", "0003_move_kept_limits"),
        ("clusters", "0004_drop_kept_limits"),
        ("clusters", "0005_left_out_logins"),
        ("clusters", "0006_proof_and_powers"),
        ("clusters", "0007_mark_old_links"),
        ("clusters", "0008_review_after_a_restore"),
        ("clusters", "0009_privacy"),
        ("clusters", "0010_limits_in_force"),
        ("clusters", "0011_qos_in_slurms_terms"),
        ("clusters", "0012_pbs_defaults_and_reservations"),
        ("clusters", "0013_needs_default_account"),
        ("clusters", "0014_unchecked_locks"),
        ("clusters", "0015_login_variables"),
        ("clusters", "0016_encrypted_fields"),
        ("clusters", "0017_saved_associations"),
        ("clusters", "0018_public_announcements"),
        ("clusters", "0019_new_and_retired"),
        ("clusters", "0020_reword_labels"),
        ("clusters", "0021_longest_pauses"),
        ("clusters", "0022_project_accounts"),
        ("clusters", "0023_last_activity"),
        ("clusters", "0024_shared_partitions"),
        ("clusters", "0025_accounts_of_partitions"),
        ("clusters", "0026_imported_people"),
    ]

    initial = True

    dependencies = [
        ("accounts", "0001_squashed_0015_adopted_memberships_and_first_projects"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(unique=True, verbose_name="short name")),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "scheduler",
                    models.CharField(
                        choices=[("slurm", "Slurm"), ("pbs", "PBS")],
                        default="slurm",
                        max_length=16,
                        verbose_name="scheduler",
                    ),
                ),
                (
                    "detects_scheduler",
                    models.BooleanField(default=False, editable=False, help_text="At the next poll."),
                ),
                (
                    "is_read_only",
                    models.BooleanField(default=False, help_text="It is only watched: nobody has a login through it."),
                ),
                (
                    "is_connected",
                    models.BooleanField(
                        default=True,
                        editable=False,
                        help_text="If not, it is only described, and scripts for it are downloaded.",
                    ),
                ),
                (
                    "hidden_since",
                    models.DateTimeField(
                        editable=False, help_text="From when it was added, until it works.", null=True
                    ),
                ),
                ("is_retired", models.BooleanField(default=False, help_text="The portal only closes accounts on it.")),
                (
                    "is_switched_off",
                    models.BooleanField(default=False, help_text="It is retired, and the portal does not even that."),
                ),
                (
                    "host",
                    models.CharField(
                        max_length=253,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A(?:(?:[A-Za-z0-9_][\\w-]{0,62}(?:\\.|\\Z))+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)\\Z",
                                "Enter only a host name or IP address, with no user or port.",
                                flags=re.RegexFlag["ASCII"],
                            )
                        ],
                        verbose_name="host",
                    ),
                ),
                (
                    "port",
                    models.PositiveIntegerField(
                        default=22,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ],
                    ),
                ),
                (
                    "host_keys",
                    models.JSONField(blank=True, default=list, help_text="Whole keys, or SHA256 fingerprints."),
                ),
                (
                    "refused_host_key",
                    models.TextField(blank=True, editable=False, help_text="While set, nothing connects."),
                ),
                (
                    "jump_host",
                    models.CharField(
                        blank=True,
                        max_length=253,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A(?:(?:[A-Za-z0-9_][\\w-]{0,62}(?:\\.|\\Z))+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)\\Z",
                                "Enter only a host name or IP address, with no user or port.",
                                flags=re.RegexFlag["ASCII"],
                            )
                        ],
                    ),
                ),
                (
                    "jump_port",
                    models.PositiveIntegerField(
                        default=22,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ],
                    ),
                ),
                (
                    "jump_user",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_][A-Za-z0-9_.@-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                ("jump_host_keys", models.JSONField(blank=True, default=list)),
                (
                    "operator",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_][A-Za-z0-9_.@-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "identity",
                    models.CharField(
                        choices=[
                            ("certificate", "A short-lived certificate"),
                            ("key", "A key pair for each person"),
                            ("shared", "One login for everyone"),
                        ],
                        default="certificate",
                        max_length=16,
                    ),
                ),
                (
                    "helper",
                    models.CharField(
                        blank=True,
                        max_length=255,
                        validators=[
                            django.core.validators.RegexValidator("\\A/[\\w./+-]+\\Z", "Give an absolute path.")
                        ],
                    ),
                ),
                ("helper_needs_sudo", models.BooleanField(default=True)),
                (
                    "change_hook",
                    models.CharField(
                        blank=True,
                        max_length=255,
                        validators=[
                            django.core.validators.RegexValidator("\\A/[\\w./+-]+\\Z", "Give an absolute path.")
                        ],
                    ),
                ),
                (
                    "confirms_on_node",
                    models.BooleanField(default=False, help_text="A login is ready only once a job has seen it."),
                ),
                (
                    "default_account",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                                flags=re.RegexFlag["ASCII"],
                            )
                        ],
                    ),
                ),
                (
                    "storage_notes",
                    models.TextField(
                        blank=True, help_text="On scratch, quotas and backups; shown beside people's files."
                    ),
                ),
                (
                    "hides_others_jobs",
                    models.BooleanField(default=False, help_text="Their names, owners and accounts; not from staff."),
                ),
                (
                    "preemptible_partitions",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Those whose nodes a cloud may take back, which the scheduler cannot know.",
                    ),
                ),
                (
                    "poll_seconds",
                    models.PositiveIntegerField(
                        default=15,
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                (
                    "follow_seconds",
                    models.PositiveIntegerField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                (
                    "encrypted_operator_key",
                    core.encryption.EncryptedField(default=clusters.encryption.new_encrypted_key, editable=False),
                ),
                (
                    "encrypted_ca_key",
                    core.encryption.EncryptedField(default=clusters.encryption.new_encrypted_key, editable=False),
                ),
                ("encrypted_next_operator_key", core.encryption.EncryptedField(blank=True, editable=False)),
                ("encrypted_next_ca_key", core.encryption.EncryptedField(blank=True, editable=False)),
                ("version", models.CharField(blank=True, editable=False, max_length=64, verbose_name="version")),
                ("keeps_history", models.BooleanField(default=True, editable=False)),
                ("enforces_accounts", models.BooleanField(default=True, editable=False)),
                (
                    "privacy",
                    models.JSONField(
                        default=dict, editable=False, help_text="What the scheduler keeps from ordinary users."
                    ),
                ),
                (
                    "queue_counts",
                    models.JSONField(
                        default=dict,
                        editable=False,
                        help_text="From the last poll, so that no page has to count a long queue.",
                    ),
                ),
                (
                    "snapshot_id",
                    models.UUIDField(
                        editable=False, help_text="New with each poll, which ends what was kept.", null=True
                    ),
                ),
                (
                    "restored_at",
                    models.DateTimeField(editable=False, help_text="Set by a restore, until its review.", null=True),
                ),
                (
                    "compared_at",
                    models.DateTimeField(editable=False, help_text="With the restored database.", null=True),
                ),
                (
                    "default_account_for_all",
                    models.BooleanField(
                        default=False,
                        help_text="A newcomer who starts in a project's account gets the default account as well.",
                    ),
                ),
            ],
            options={
                "verbose_name": "cluster",
                "verbose_name_plural": "clusters",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Catalog",
            fields=[
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="catalog",
                        serialize=False,
                        to="clusters.cluster",
                    ),
                ),
                ("settings", models.JSONField(default=dict)),
                ("accounts", models.JSONField(default=list)),
                ("qos", models.JSONField(default=list)),
                ("reservations", models.JSONField(default=list)),
                ("resources", models.JSONField(null=True)),
                ("modules", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="KnownAssociations",
            fields=[
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="clusters.cluster",
                    ),
                ),
                ("rows", models.JSONField(default=dict, help_text="By login, then by account.")),
            ],
        ),
        migrations.CreateModel(
            name="Announcement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField(max_length=2000, verbose_name="text")),
                (
                    "is_maintenance",
                    models.BooleanField(
                        default=False,
                        help_text="Shows it from now on, and warns whoever composes a job that would overlap it. It stops no job by itself: for that, make a maintenance reservation in the scheduler, which the portal then announces.",
                        verbose_name="maintenance",
                    ),
                ),
                (
                    "is_public",
                    models.BooleanField(
                        default=False,
                        help_text="Shows it on the sign-in page too, where anyone can read it.",
                        verbose_name="public",
                    ),
                ),
                ("starts_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="start")),
                ("ends_at", models.DateTimeField(blank=True, null=True, verbose_name="end")),
                ("nodes", models.JSONField(default=list, editable=False, help_text="Empty is all.")),
                ("from_scheduler", models.BooleanField(default=False, editable=False)),
                (
                    "cluster",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave it empty for all.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="clusters.cluster",
                        verbose_name="cluster",
                    ),
                ),
            ],
            options={
                "verbose_name": "announcement",
                "verbose_name_plural": "announcements",
                "ordering": ["starts_at", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=64)),
                ("full_name", models.CharField(max_length=150)),
                ("email", models.EmailField(max_length=254)),
                ("encrypted_key", core.encryption.EncryptedField(default=clusters.encryption.new_encrypted_key)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="clusters.cluster"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        help_text="Null for a newcomer.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Drift",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("open_partition", "A project's partition takes jobs from people outside the project"),
                            ("power_under_ca", "The portal's CA can log in to an account with elevated privileges"),
                            ("no_account", "The Unix account is gone"),
                            ("other_uid", "The name now belongs to another uid"),
                            ("not_in_group", "A member is missing from the group"),
                            ("extra_permit", "The scheduler admits someone whom nobody approved"),
                            ("extra_in_group", "The group holds someone whom nobody approved"),
                        ],
                        max_length=16,
                    ),
                ),
                ("name", models.TextField(blank=True, help_text="The Unix user.")),
                ("place", models.TextField(blank=True, help_text="The account, group or partition.")),
                (
                    "is_unclaimed",
                    models.BooleanField(default=False, help_text="It was imported, and waits for its owner."),
                ),
                ("problem", models.TextField(blank=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="drift", to="clusters.cluster"
                    ),
                ),
                (
                    "fix_asked_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name", "place", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Login",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_][A-Za-z0-9_.@-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                        verbose_name="login",
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[("created", "Created by the portal"), ("linked", "An existing account")],
                        default="created",
                        max_length=8,
                        verbose_name="origin",
                    ),
                ),
                (
                    "uses_key",
                    models.BooleanField(
                        default=False,
                        help_text="For a sudoer or a scheduler administrator, whom the portal's certificates must never open.",
                        verbose_name="use a key pair",
                    ),
                ),
                (
                    "encrypted_key",
                    core.encryption.EncryptedField(default=clusters.encryption.new_encrypted_key, editable=False),
                ),
                (
                    "proof",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "None"),
                            ("key", "Its owner added the portal's key"),
                            ("directory", "The site's directory names it"),
                            ("address", "Its owner opened a link that was sent to the site's address for it"),
                            ("old_link", "Linked before verification was required"),
                            ("kept", "Linked before verification was required, and reviewed"),
                            ("doubted", "None; the keys that the portal wrote there are being removed"),
                        ],
                        editable=False,
                        max_length=10,
                        verbose_name="verification",
                    ),
                ),
                (
                    "tag_seen_on",
                    models.JSONField(
                        default=list, editable=False, help_text="The keys of the host that showed its tag."
                    ),
                ),
                (
                    "is_undone",
                    models.BooleanField(default=False, editable=False, help_text="It goes once all is given back."),
                ),
                (
                    "power",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("sudo", "It may use sudo."),
                            ("scheduler", "It may administer the scheduler."),
                            ("protected", "The helper's configuration protects it."),
                        ],
                        editable=False,
                        help_text="Why the portal logs in with a key, and not with a certificate.",
                        max_length=10,
                        verbose_name="elevated privileges",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("wanted", "Being created"),
                            ("taken", "Name taken"),
                            ("exists", "Being checked"),
                            ("ready", "Ready"),
                            ("closed", "Locked"),
                        ],
                        default="wanted",
                        max_length=8,
                        verbose_name="state",
                    ),
                ),
                (
                    "applied",
                    models.JSONField(default=dict, editable=False, help_text="The last request that was carried out."),
                ),
                (
                    "for_staff",
                    models.JSONField(editable=False, help_text="A request that waits on the checklist.", null=True),
                ),
                (
                    "done_by_hand",
                    models.BooleanField(default=False, editable=False, help_text="Staff have ticked that request."),
                ),
                (
                    "is_lock_unchecked",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="Staff ticked a lock that the portal could not read back.",
                    ),
                ),
                (
                    "written_keys",
                    models.JSONField(default=list, editable=False, help_text="Those written as the person."),
                ),
                (
                    "found",
                    models.JSONField(
                        editable=False, help_text="What the cluster has, while a restore is reviewed.", null=True
                    ),
                ),
                (
                    "needs_default_account",
                    models.BooleanField(
                        editable=False, help_text="Whether it began with no other scheduler account.", null=True
                    ),
                ),
                (
                    "node_asked_at",
                    models.DateTimeField(editable=False, help_text="When the job that checks it was sent.", null=True),
                ),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("problem", models.TextField(blank=True, verbose_name="problem")),
                ("uid", models.BigIntegerField(blank=True, null=True)),
                (
                    "accounts",
                    models.JSONField(
                        blank=True, default=dict, help_text="For each scheduler account, what the catalog poll read."
                    ),
                ),
                ("groups", models.JSONField(blank=True, default=list)),
                (
                    "variables",
                    models.JSONField(
                        default=dict,
                        editable=False,
                        help_text="Those of its login files that ask for resources, as last read.",
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="logins",
                        to="clusters.cluster",
                        verbose_name="cluster",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="logins",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="person",
                    ),
                ),
                (
                    "last_active_on",
                    models.DateField(
                        editable=False,
                        help_text="The day of its last known job or shell login. Null is unknown.",
                        null=True,
                    ),
                ),
            ],
            options={
                "verbose_name": "login",
                "verbose_name_plural": "logins",
                "ordering": ["cluster_id", "name"],
                "indexes": [
                    models.Index(
                        models.F("cluster"),
                        models.F("name"),
                        condition=models.Q(("for_staff__isnull", False)),
                        name="logins_for_staff",
                    ),
                    models.Index(
                        models.F("cluster"),
                        models.F("name"),
                        condition=models.Q(("problem", ""), _negated=True),
                        name="logins_with_a_problem",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("cluster", "user"), name="one_login_for_each_person"),
                    models.UniqueConstraint(
                        condition=models.Q(("state", "taken"), _negated=True),
                        fields=("cluster", "name"),
                        name="one_person_for_each_login",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("host", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("idle", "Idle"),
                            ("mixed", "Mixed"),
                            ("allocated", "Allocated"),
                            ("reserved", "Reserved"),
                            ("draining", "Draining"),
                            ("drained", "Drained"),
                            ("powered_off", "Powered down"),
                            ("booting", "Booting"),
                            ("down", "Down"),
                        ],
                        max_length=16,
                    ),
                ),
                ("raw_state", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("partitions", models.JSONField(default=list)),
                ("features", models.JSONField(default=list)),
                ("cpus", models.IntegerField()),
                ("cpus_used", models.IntegerField()),
                ("memory_mib", models.BigIntegerField()),
                ("memory_used_mib", models.BigIntegerField()),
                ("gpus", models.JSONField(default=dict)),
                ("gpus_used", models.JSONField(default=dict)),
                ("placement", models.JSONField(default=dict)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="nodes", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "name"],
                "constraints": [models.UniqueConstraint(fields=("cluster", "name"), name="one_node_of_a_name")],
            },
        ),
        migrations.CreateModel(
            name="Partition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("is_default", models.BooleanField(default=False)),
                ("is_hidden", models.BooleanField(default=False)),
                ("accepts_jobs", models.BooleanField(default=True)),
                ("raw_state", models.TextField()),
                ("max_seconds", models.BigIntegerField(null=True)),
                ("default_seconds", models.BigIntegerField(null=True)),
                ("max_nodes", models.IntegerField(null=True)),
                ("allowed_accounts", models.JSONField(default=list)),
                ("denied_accounts", models.JSONField(default=list)),
                ("allowed_groups", models.JSONField(default=list)),
                ("allowed_qos", models.JSONField(default=list)),
                ("denied_qos", models.JSONField(default=list)),
                ("qos", models.TextField(blank=True)),
                ("max_cpus_per_node", models.IntegerField(null=True)),
                ("max_memory_mib", models.BigIntegerField(null=True)),
                ("min_nodes", models.IntegerField(default=0)),
                ("memory", models.JSONField(default=dict)),
                ("billing_weights", models.JSONField(default=dict)),
                ("is_exclusive", models.BooleanField(default=False)),
                ("is_root_only", models.BooleanField(default=False)),
                ("needs_reservation", models.BooleanField(default=False)),
                ("starts_jobs", models.BooleanField(default=True)),
                ("is_preemptible", models.BooleanField(default=False)),
                ("allowed_users", models.JSONField(null=True)),
                ("denied_users", models.JSONField(default=list)),
                ("destinations", models.JSONField(default=list)),
                ("is_routed_only", models.BooleanField(default=False)),
                ("limits", models.JSONField(default=list)),
                ("group_rules", models.JSONField(default=list)),
                ("defaults", models.JSONField(default=dict)),
                ("in_use", models.JSONField(default=dict)),
                ("reservation", models.JSONField(null=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="partitions", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "-is_default", "name"],
                "constraints": [models.UniqueConstraint(fields=("cluster", "name"), name="one_partition_of_a_name")],
            },
        ),
        migrations.CreateModel(
            name="ProjectPartition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                (
                    "account",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                                flags=re.RegexFlag["ASCII"],
                            )
                        ],
                    ),
                ),
                (
                    "group",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                                flags=re.RegexFlag["ASCII"],
                            )
                        ],
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="project_partitions",
                        to="clusters.cluster",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="partitions", to="accounts.project"
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "name", "pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("cluster", "name", "project"), name="one_way_into_a_partition")
                ],
            },
        ),
        migrations.CreateModel(
            name="QueueEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scheduler_id", models.TextField()),
                ("job_id", models.TextField(blank=True, help_text="Of the whole job, where this is a member of one.")),
                ("number", models.BigIntegerField(help_text="The digits that the id starts with, for sorting.")),
                (
                    "is_listed",
                    models.BooleanField(
                        default=True, help_text="It is a whole job, or stands for its array or components."
                    ),
                ),
                (
                    "members",
                    models.JSONField(
                        help_text="On the row that stands for them: how many are in each state.", null=True
                    ),
                ),
                (
                    "digest",
                    models.BigIntegerField(
                        default=0, help_text="Of the rest, so that a poll need read no more to compare."
                    ),
                ),
                ("name", models.TextField()),
                ("owner", models.TextField()),
                ("account", models.TextField(blank=True)),
                ("partition", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("submitting", "Submitting"),
                            ("unconfirmed", "Unconfirmed"),
                            ("rejected", "Rejected"),
                            ("pending", "Pending"),
                            ("held", "Held"),
                            ("starting", "Starting"),
                            ("running", "Running"),
                            ("suspended", "Suspended"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("timeout", "Timed out"),
                            ("out_of_memory", "Out of memory"),
                            ("preempted", "Preempted"),
                            ("node_failure", "Node failed"),
                            ("unknown", "Outcome unknown"),
                        ],
                        max_length=16,
                    ),
                ),
                ("raw_state", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("submitted_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("time_limit", models.BigIntegerField(null=True)),
                (
                    "ends_by",
                    models.DateTimeField(help_text="Its start and its time limit, added for sorting.", null=True),
                ),
                ("nodes", models.IntegerField()),
                ("cpus", models.IntegerField()),
                ("gpus", models.IntegerField()),
                ("gpu_type", models.TextField(blank=True)),
                ("memory_mib", models.BigIntegerField(default=0)),
                ("qos", models.TextField(blank=True)),
                ("nice", models.IntegerField(default=0)),
                ("request", models.TextField(blank=True)),
                ("node_list", models.TextField(blank=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="queue", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "-state", "number", "pk"],
                "indexes": [
                    models.Index(fields=["cluster", "-state", "number"], name="clusters_qu_cluster_874280_idx"),
                    models.Index(fields=["cluster", "number"], name="clusters_qu_cluster_74f8ce_idx"),
                    models.Index(
                        fields=["cluster", "owner", "-state", "number"], name="clusters_qu_cluster_c9ba6f_idx"
                    ),
                    models.Index(
                        fields=["cluster", "state", "partition", "submitted_at"], name="clusters_qu_cluster_168cbe_idx"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Routine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=16)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("holder", models.UUIDField(blank=True, null=True)),
                ("leased_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "requested",
                    models.BooleanField(default=False, help_text="Something changed since the last run began."),
                ),
                (
                    "succeeded_at",
                    models.DateTimeField(blank=True, help_text="When the last good run began.", null=True),
                ),
                ("error", models.TextField(blank=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="routines", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("cluster", "name"), name="one_routine_of_a_name")],
            },
        ),
        migrations.CreateModel(
            name="Intervention",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("cancel", "Cancel"),
                            ("hold", "Hold"),
                            ("release", "Release"),
                            ("drain", "Drain"),
                            ("resume", "Resume"),
                        ],
                        max_length=8,
                    ),
                ),
                ("target", models.TextField(help_text="A node's name, or a job's id.")),
                (
                    "owner",
                    models.TextField(
                        blank=True, help_text="With `submitted_at`, it tells the job from a later one of that id."
                    ),
                ),
                ("submitted_at", models.DateTimeField(blank=True, null=True)),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[("wanted", "In progress"), ("completed", "Done"), ("failed", "Not done")],
                        default="wanted",
                        max_length=16,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "actor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="interventions", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "indexes": [models.Index(fields=["cluster", "target"], name="clusters_in_cluster_160177_idx")],
            },
        ),
        migrations.CreateModel(
            name="LeftOutLogin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="left_out", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("cluster", "name"), name="left_out_once")],
            },
        ),
        migrations.CreateModel(
            name="ProjectAccount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                                flags=re.RegexFlag["ASCII"],
                            )
                        ],
                        verbose_name="account",
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="project_accounts",
                        to="clusters.cluster",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="accounts", to="accounts.project"
                    ),
                ),
                (
                    "is_for_partition",
                    models.BooleanField(
                        default=False,
                        help_text="It came with a partition, and is not the project's own: no newcomer starts in it.",
                    ),
                ),
            ],
            options={
                "ordering": ["cluster_id", "name"],
                "constraints": [
                    models.UniqueConstraint(fields=("cluster", "name"), name="one_project_for_each_account")
                ],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(max_length=64)),
                ("is_group", models.BooleanField(default=False, help_text="`account` names a Unix group.")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("wanted", "Being added to the scheduler"),
                            ("listed", "Added, being checked"),
                            ("joining", "In the group; waiting for Slurm to see it, which takes up to ten minutes"),
                            ("proven", "In force"),
                            ("closed", "On hold while the account is closed"),
                            ("unwanted", "Being removed"),
                            ("blocked", "New jobs blocked; removed when the last job ends"),
                            ("parting", "Out of the group; waiting for Slurm to see it, which takes up to ten minutes"),
                        ],
                        default="wanted",
                        max_length=8,
                    ),
                ),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("problem", models.TextField(blank=True)),
                (
                    "login",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="grants", to="clusters.login"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        models.F("login"),
                        condition=models.Q(("state", "proven"), _negated=True),
                        name="grants_under_way",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("login", "account", "is_group"), name="one_grant_for_each_account")
                ],
            },
        ),
        migrations.CreateModel(
            name="Closure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("is_blocked", models.BooleanField(default=False)),
                ("cancel_jobs", models.BooleanField(default=False, help_text="Until none is left after the block.")),
                ("cancelled_at", models.DateTimeField(help_text="When the scheduler last accepted that.", null=True)),
                (
                    "shortfalls",
                    models.JSONField(default=dict, help_text="The cause of each. Staff have been told of these."),
                ),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "login",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="closure", to="clusters.login"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SavedAssociation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(blank=True, max_length=64)),
                ("rows", models.JSONField(help_text="Its limits and rights, in a form that only the scheduler reads.")),
                (
                    "is_removed",
                    models.BooleanField(default=False, help_text="If it is gone, that was the portal's doing."),
                ),
                (
                    "needs_grant",
                    models.BooleanField(
                        default=False, help_text="A decision ended it, so only another brings it back."
                    ),
                ),
                ("was_default", models.BooleanField(default=False)),
                ("default_moved_to", models.CharField(blank=True, max_length=64)),
                ("problem", models.TextField(blank=True)),
                (
                    "login",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="saved_associations",
                        to="clusters.login",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("login", "account"), name="one_saved_association_for_each_account")
                ],
            },
        ),
        migrations.CreateModel(
            name="ImportedLogin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64)),
                ("uid", models.BigIntegerField()),
                ("accounts", models.JSONField(default=list)),
                ("groups", models.JSONField(default=list)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="imported", to="clusters.cluster"
                    ),
                ),
                (
                    "importer",
                    models.ForeignKey(
                        help_text="Null for the command.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "address",
                    models.EmailField(
                        blank=True,
                        default="",
                        help_text="From the cluster, the directory or the command; never from a browser.",
                        max_length=254,
                    ),
                ),
                ("invited_at", models.DateTimeField(null=True)),
                (
                    "login",
                    models.OneToOneField(
                        help_text="Null if version 0.1 imported it.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imported",
                        to="clusters.login",
                    ),
                ),
                (
                    "made_person",
                    models.BooleanField(default=False, help_text="The login's person was made from this account."),
                ),
                (
                    "read_through",
                    models.CharField(
                        blank=True,
                        default="",
                        help_text="If the cluster gave that address, its `way_in` at the time.",
                        max_length=64,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("cluster", "name"), name="one_import_of_a_name")],
            },
        ),
    ]
