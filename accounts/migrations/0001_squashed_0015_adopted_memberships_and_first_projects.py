"""For a new database, which it makes in a fraction of the time. An older one takes the steps that this replaces."""

import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import accounts.models.account_request
import accounts.models.audit
import accounts.models.user
import core.encryption


class Migration(migrations.Migration):
    replaces = [
        ("accounts", "0001_initial"),
        ("accounts", "0002_mail_caused_by"),
        ("accounts", "0003_audit_ids_and_changes"),
        ("accounts", "0004_revocation_and_address_changes"),
        ("accounts", "0005_mail_sender_and_withdrawn_renewals"),
        ("accounts", "0006_withdraw_stranded_renewals"),
        ("accounts", "0007_restore"),
        ("accounts", "0008_encrypted_fields"),
        ("accounts", "0009_archived_projects_and_mail_causes"),
        ("accounts", "0010_branding"),
        ("accounts", "0011_reword_labels"),
        ("accounts", "0012_login_requests"),
        ("accounts", "0013_reword_labels"),
        ("accounts", "0014_nested_projects_and_people_without_addresses"),
        ("accounts", "0015_adopted_memberships_and_first_projects"),
    ]

    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Logo",
            fields=[
                (
                    "name",
                    models.CharField(
                        help_text="The start of its digest.", max_length=16, primary_key=True, serialize=False
                    ),
                ),
                ("media_type", models.CharField(max_length=32)),
                ("content", models.BinaryField()),
                ("kept_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_.-]+\\Z", "Use letters, digits, dots, hyphens and underscores."
                            )
                        ],
                        verbose_name="username",
                    ),
                ),
                ("email", models.EmailField(max_length=254, verbose_name="e-mail")),
                ("name", models.CharField(max_length=150, verbose_name="name")),
                ("affiliation", models.CharField(blank=True, max_length=200, verbose_name="affiliation")),
                (
                    "is_supervisor",
                    models.BooleanField(
                        default=False,
                        help_text="Is listed on the public form, and decides requests.",
                        verbose_name="supervising professor",
                    ),
                ),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="May decide any request, and read the audit log.",
                        verbose_name="administrator",
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="may sign in")),
                (
                    "is_suspended",
                    models.BooleanField(default=False, help_text="If not, someone who may not sign in has expired."),
                ),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, verbose_name="joined")),
                ("ends_on", models.DateField(blank=True, null=True, verbose_name="expiry date")),
                (
                    "warned_days",
                    models.PositiveSmallIntegerField(blank=True, help_text="The last reminder of that day.", null=True),
                ),
                ("language", models.CharField(blank=True, help_text="Empty follows the browser.", max_length=10)),
                ("time_zone", models.CharField(blank=True, help_text="Empty follows the browser.", max_length=64)),
                ("delegate_until", models.DateField(blank=True, null=True)),
                ("wants_digest", models.BooleanField(default=False)),
                ("digest_sent_on", models.DateField(blank=True, null=True)),
                ("encrypted_totp_key", core.encryption.EncryptedField(blank=True)),
                (
                    "totp_step",
                    models.BigIntegerField(
                        default=0, help_text="That of the last code taken, so that none works twice."
                    ),
                ),
                ("recovery_digests", models.JSONField(blank=True, default=list)),
                ("session_salt", models.CharField(blank=True, default="", editable=False, max_length=32)),
                ("link_salt", models.CharField(blank=True, default="", editable=False, max_length=32)),
                (
                    "delegate",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "supervisor",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="students",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="supervisor",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "person",
                "verbose_name_plural": "people",
                "ordering": ["name"],
                "indexes": [models.Index(fields=["email"], name="accounts_us_email_74c8d6_idx")],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("username"),
                        name="one_user_per_name",
                        violation_error_message="This username is in use.",
                    ),
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("email"),
                        condition=models.Q(("email", ""), _negated=True),
                        name="one_user_per_email",
                        violation_error_message="This e-mail address is in use.",
                    ),
                ],
            },
            managers=[
                ("objects", accounts.models.user.People()),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "indexes": [models.Index(fields=["key", "at"], name="accounts_at_key_8591c0_idx")],
            },
        ),
        migrations.CreateModel(
            name="Restore",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("backed_up_at", models.DateTimeField()),
                ("restored_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "is_waiting",
                    models.BooleanField(
                        default=True, help_text="Until it is reviewed, or a later restore replaces it."
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_waiting", True)), fields=("is_waiting",), name="one_restore_waits"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, editable=False, primary_key=True, serialize=False)),
                (
                    "name",
                    models.CharField(
                        blank=True,
                        default="",
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "This must be one line.", inverse_match=True
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "logo",
                    models.CharField(
                        blank=True, default="", help_text="The name of a Logo.", max_length=16, verbose_name="logo"
                    ),
                ),
                (
                    "accent",
                    models.CharField(
                        blank=True,
                        default="",
                        max_length=7,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A#[0-9a-fA-F]{6}\\Z", "Write a colour as # and six digits, such as #2563c9."
                            )
                        ],
                        verbose_name="accent colour",
                    ),
                ),
                (
                    "instructions",
                    models.TextField(blank=True, help_text="Shown above the public form.", verbose_name="instructions"),
                ),
                (
                    "acknowledgement",
                    models.TextField(
                        blank=True,
                        help_text="The text to quote in papers that used the cluster.",
                        verbose_name="acknowledgement",
                    ),
                ),
                (
                    "usage_policy",
                    models.TextField(
                        blank=True, help_text="Every applicant must accept it.", verbose_name="usage policy"
                    ),
                ),
                (
                    "staff_decide_too",
                    models.BooleanField(
                        default=False,
                        help_text="An account needs both its professor and an administrator.",
                        verbose_name="staff must also approve",
                    ),
                ),
                (
                    "account_days",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Access lasts through this date. Leave it empty for no expiry.",
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(32767)],
                        verbose_name="an account's usual term, in days",
                    ),
                ),
                (
                    "remind_days",
                    models.PositiveSmallIntegerField(
                        default=3,
                        validators=[django.core.validators.MaxValueValidator(32767)],
                        verbose_name="days before an approver is reminded",
                    ),
                ),
                (
                    "escalate_days",
                    models.PositiveSmallIntegerField(
                        default=7,
                        validators=[django.core.validators.MaxValueValidator(32767)],
                        verbose_name="days before a request is escalated to staff",
                    ),
                ),
            ],
            options={
                "verbose_name": "texts and rules",
                "verbose_name_plural": "texts and rules",
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_site")],
            },
        ),
        migrations.CreateModel(
            name="AddressChange",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("address", models.EmailField(max_length=254)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "proposer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=80, verbose_name="Token name")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("scopes", models.JSONField(default=list)),
                ("is_read_only", models.BooleanField(default=False)),
                ("ends_on", models.DateField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="api_tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("action", models.CharField(choices=accounts.models.audit.action_choices, max_length=32)),
                ("subject", models.TextField(help_text="As text, so that the row outlives what it is about.")),
                (
                    "subject_id",
                    models.CharField(
                        blank=True,
                        db_index=True,
                        default="",
                        help_text="Such as accounts.user:7. No renaming moves it.",
                        max_length=100,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                (
                    "changes",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        encoder=accounts.models.audit.SearchableJSON,
                        help_text="For each field, its old and its new value.",
                    ),
                ),
                (
                    "actor",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-at", "-pk"],
                "indexes": [models.Index(fields=["action", "at"], name="audit_by_action")],
            },
        ),
        migrations.CreateModel(
            name="Enrolment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "supervisor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="enrolments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "constraints": [models.UniqueConstraint(fields=("supervisor", "name"), name="one_class_of_a_name")],
            },
        ),
        migrations.CreateModel(
            name="ExternalIdentity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.TextField()),
                ("subject", models.TextField()),
                ("label", models.TextField(default="", help_text="What the provider called them when it was linked.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identities",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "external identity",
                "verbose_name_plural": "external identities",
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "subject"), name="one_person_for_each_identity"),
                    models.UniqueConstraint(fields=("issuer", "user"), name="one_identity_at_each_issuer"),
                ],
            },
        ),
        migrations.CreateModel(
            name="LoginRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decision_reason", models.TextField(blank=True)),
                (
                    "chased",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Not Yet"), (1, "Reminded"), (2, "Escalated")], default=0
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending approval"),
                            ("approved", "Approved"),
                            ("declined", "Declined"),
                            ("taken", "Name taken"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("reason", models.TextField(max_length=2000)),
                (
                    "decider",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="login_requests",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "pending")), fields=("user",), name="one_request_for_a_login"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Mail",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("recipient", models.EmailField(max_length=254, verbose_name="recipient")),
                ("caused_by", models.TextField(default="", editable=False, help_text="Whose line it waits in.")),
                ("subject", models.TextField(verbose_name="subject")),
                (
                    "body",
                    models.TextField(
                        blank=True, help_text="Emptied once sent: it may hold a link that sets a password."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="written")),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, null=True, verbose_name="next try"
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("sent_at", models.DateTimeField(blank=True, null=True, verbose_name="sent")),
                ("error", models.TextField(blank=True, verbose_name="error")),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("no_host", "The mail server's name could not be looked up. Check EMAIL_URL."),
                            (
                                "unreachable",
                                "The mail server could not be reached. Check that it runs, and check EMAIL_URL.",
                            ),
                            ("no_answer", "The mail server hung up, or did not answer in time."),
                            (
                                "tls",
                                "No secure connection could be made. Check the server's certificate, and EMAIL_URL.",
                            ),
                            (
                                "sign_in",
                                "The mail server did not let the portal sign in. Check the password in EMAIL_URL.",
                            ),
                            ("sender", "The mail server refused the portal's own address. Check PORTAL_FROM_EMAIL."),
                            ("recipient", "The mail server will not deliver to this address."),
                            ("later", "The mail server asked the portal to try again later."),
                            ("refused", "The mail server refused this e-mail."),
                            ("malformed", "The address or the subject has characters that an e-mail cannot carry."),
                        ],
                        default="",
                        editable=False,
                        max_length=16,
                    ),
                ),
                (
                    "failed_attempt",
                    models.PositiveIntegerField(
                        default=0,
                        editable=False,
                        help_text="The last that failed. While `attempts` is higher, one is under way.",
                    ),
                ),
                ("sender_has_seen", models.BooleanField(default=False, editable=False, help_text="That it failed.")),
                ("staff_have_seen", models.BooleanField(default=False, editable=False, help_text="That it failed.")),
                (
                    "sender",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="sender",
                    ),
                ),
            ],
            options={
                "verbose_name": "mail",
                "verbose_name_plural": "outbox",
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(models.F("sender"), condition=models.Q(("sent_at", None)), name="unsent_mail")
                ],
            },
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(unique=True, verbose_name="short name")),
                ("name", models.CharField(max_length=150, verbose_name="name")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "acknowledgement",
                    models.TextField(
                        blank=True,
                        help_text="The text to quote in papers that used the project's nodes.",
                        verbose_name="acknowledgement",
                    ),
                ),
                ("archived_at", models.DateTimeField(editable=False, null=True)),
                ("archive_reason", models.TextField(blank=True, default="", editable=False)),
                (
                    "coordinators",
                    models.ManyToManyField(
                        blank=True,
                        related_name="coordinated_projects",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="coordinators",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="accounts.project",
                        verbose_name="part of",
                    ),
                ),
            ],
            options={
                "verbose_name": "project",
                "verbose_name_plural": "projects",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="SshKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("label", models.CharField(blank=True, max_length=80)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ssh_keys",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="AuditedPerson",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="people", to="accounts.auditevent"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("person", "event"), name="filed_once_for_each_person")],
            },
        ),
        migrations.CreateModel(
            name="AccountRequest",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decision_reason", models.TextField(blank=True)),
                (
                    "chased",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Not Yet"), (1, "Reminded"), (2, "Escalated")], default=0
                    ),
                ),
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("invited", "Invited"),
                            ("unconfirmed", "E-mail not confirmed"),
                            ("pending", "Pending approval"),
                            ("approved", "Approved"),
                            ("declined", "Declined"),
                        ],
                        default="unconfirmed",
                        max_length=16,
                    ),
                ),
                ("name", models.CharField(max_length=150, verbose_name="Full name")),
                ("email", models.EmailField(max_length=254, verbose_name="E-mail")),
                (
                    "login",
                    models.CharField(
                        blank=True, help_text="A professor may want none.", max_length=32, verbose_name="Login"
                    ),
                ),
                ("affiliation", models.CharField(max_length=200, verbose_name="Affiliation")),
                ("unlisted_name", models.CharField(blank=True, max_length=150, verbose_name="Your professor's name")),
                (
                    "unlisted_email",
                    models.EmailField(blank=True, max_length=254, verbose_name="Your professor's e-mail"),
                ),
                (
                    "is_professor",
                    models.BooleanField(default=False, help_text="They ask to supervise, and staff verify them."),
                ),
                ("purpose", models.TextField(max_length=2000, verbose_name="Purpose")),
                ("ssh_key", models.TextField(blank=True, max_length=16384, verbose_name="SSH public key")),
                (
                    "language",
                    models.CharField(
                        default=accounts.models.account_request.present_language, editable=False, max_length=10
                    ),
                ),
                (
                    "accepted_policy",
                    models.TextField(blank=True, help_text="The usage policy as it read when it was accepted."),
                ),
                ("confirmed_at", models.DateTimeField(blank=True, null=True)),
                ("ends_on", models.DateField(blank=True, null=True)),
                (
                    "login_refused",
                    models.BooleanField(default=False, help_text="A cluster turned out to have this login already."),
                ),
                (
                    "decider",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "endorser",
                    models.ForeignKey(
                        blank=True,
                        help_text="Who approved for the professor.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "supervisor",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="account_request",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "verifier",
                    models.ForeignKey(
                        blank=True,
                        help_text="Who approved for the staff.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "enrolment",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="requests",
                        to="accounts.enrolment",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        help_text="As an approver chose it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
                "indexes": [
                    models.Index(fields=["email"], name="accounts_ac_email_b7a893_idx"),
                    models.Index(fields=["decided_at"], name="accounts_ac_decided_e55b90_idx"),
                    models.Index(fields=["state", "supervisor"], name="accounts_ac_state_20a788_idx"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "pending"), models.Q(("login", ""), _negated=True)),
                        fields=("login",),
                        name="one_pending_per_login",
                    ),
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("email"),
                        condition=models.Q(("state", "invited")),
                        name="one_invitation_per_email",
                    ),
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("email"),
                        condition=models.Q(("state", "pending")),
                        name="one_pending_per_email",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decision_reason", models.TextField(blank=True)),
                (
                    "chased",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Not Yet"), (1, "Reminded"), (2, "Escalated")], default=0
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending approval"),
                            ("approved", "Approved, being set up"),
                            ("active", "Active"),
                            ("declined", "Declined"),
                            ("withdrawn", "Withdrawn"),
                            ("revoked", "Revoked"),
                            ("expired", "Expired"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(max_length=2000)),
                ("ends_on", models.DateField(blank=True, null=True, verbose_name="expiry date")),
                (
                    "warned_days",
                    models.PositiveSmallIntegerField(blank=True, help_text="The last reminder of that day.", null=True),
                ),
                (
                    "ended_with_project",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="Archiving revoked it, so restoring the project may bring it back.",
                    ),
                ),
                (
                    "decider",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="memberships", to="accounts.project"
                    ),
                ),
                (
                    "is_adopted",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="It records access that the person had already. The portal adds none, and removes it at the end.",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(
                        models.F("created_at"), condition=models.Q(("state", "pending")), name="memberships_to_decide"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state__in", ["pending", "approved", "active"])),
                        fields=("project", "user"),
                        name="one_open_membership",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="FormerSlug",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(unique=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="former_slugs", to="accounts.project"
                    ),
                ),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="Renewal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decision_reason", models.TextField(blank=True)),
                (
                    "chased",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Not Yet"), (1, "Reminded"), (2, "Escalated")], default=0
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending approval"),
                            ("approved", "Approved"),
                            ("declined", "Declined"),
                            ("withdrawn", "No longer applies"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("ends_on", models.DateField(null=True)),
                ("reason", models.TextField(max_length=2000)),
                (
                    "decider",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "membership",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="renewals",
                        to="accounts.membership",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="renewals",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("membership", None), ("state", "pending")),
                        fields=("user",),
                        name="one_renewal_of_an_account",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("state", "pending")),
                        fields=("membership",),
                        name="one_renewal_of_a_membership",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Remark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "access",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="remarks",
                        to="accounts.membership",
                    ),
                ),
                (
                    "account",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="remarks",
                        to="accounts.accountrequest",
                    ),
                ),
                (
                    "asker",
                    models.ForeignKey(
                        help_text="Null on an answer.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "login",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="remarks",
                        to="accounts.loginrequest",
                    ),
                ),
                (
                    "renewal",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="remarks",
                        to="accounts.renewal",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
