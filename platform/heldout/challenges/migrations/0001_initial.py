import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import heldout.challenges.models.challenge
import heldout.challenges.models.people


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("certainty", "Certainty"), ("regression", "Regression")], max_length=10
                    ),
                ),
                ("gold_name", models.CharField(max_length=255)),
                ("gold_file", models.CharField(max_length=100)),
                ("table", models.CharField(max_length=100)),
                ("threshold", models.FloatField(blank=True, null=True)),
                ("ignored_rows", models.JSONField(blank=True, default=list)),
                ("plan_fields", models.JSONField()),
                ("split", models.JSONField(blank=True, null=True)),
                ("reason", models.TextField(blank=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("adopted", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Phase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(verbose_name="short name")),
                ("title", models.CharField(max_length=200)),
                ("opens", models.DateTimeField()),
                (
                    "closes",
                    models.DateTimeField(blank=True, help_text="Empty for no deadline yet.", null=True),
                ),
                (
                    "feedback",
                    models.CharField(
                        choices=[
                            ("blind", "Blind: teams see only that a file was accepted"),
                            ("guarded", "Guarded: a live leaderboard that moves only in clear steps"),
                            ("open", "Open: every figure on the live part, whose labels teams can learn"),
                            ("practice", "Practice: after publication, on all cells"),
                        ],
                        default="blind",
                        max_length=8,
                    ),
                ),
                (
                    "community",
                    models.BooleanField(default=False, verbose_name="community phase: only consortia submit"),
                ),
                (
                    "daily_quota",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="uploads per team and day",
                    ),
                ),
                (
                    "total_quota",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Empty for no limit or, on a guarded board, the safe default.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="uploads per team in total",
                    ),
                ),
                (
                    "ladder_step",
                    models.FloatField(
                        blank=True,
                        help_text="Empty for the safe default.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1e-09),
                            django.core.validators.MaxValueValidator(1000000000000.0),
                        ],
                    ),
                ),
                (
                    "ladder_decimals",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Empty to match the step.",
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(9)],
                    ),
                ),
            ],
            options={
                "ordering": ["opens"],
            },
        ),
        migrations.CreateModel(
            name="Challenge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.SlugField(
                        help_text="It is part of the challenge's address.",
                        unique=True,
                        verbose_name="short name",
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("summary", models.CharField(blank=True, max_length=500)),
                ("description", models.TextField(blank=True, help_text="Markdown.")),
                (
                    "rules",
                    models.TextField(
                        blank=True, help_text="Markdown. Participants accept them before they get the data."
                    ),
                ),
                ("forum_url", models.URLField(blank=True, verbose_name="forum address")),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("draft", "Draft: organizers only"),
                            ("public", "Public"),
                            ("invitation", "By invitation only"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC",
                        max_length=64,
                        validators=[heldout.challenges.models.challenge.validate_time_zone],
                    ),
                ),
                (
                    "requires_approval",
                    models.BooleanField(default=False, verbose_name="organizers approve each registration"),
                ),
                ("simulated", models.BooleanField(default=False, verbose_name="the data are simulated")),
                ("created", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "organizers",
                    models.ManyToManyField(
                        blank=True, related_name="organized_challenges", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-created", "-pk"],
            },
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor", models.CharField(blank=True, max_length=150)),
                ("action", models.CharField(max_length=40)),
                ("detail", models.TextField(blank=True)),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audit_events",
                        to="challenges.challenge",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Announcement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("body", models.TextField(help_text="Markdown.")),
                ("posted", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="announcements",
                        to="challenges.challenge",
                    ),
                ),
            ],
            options={
                "ordering": ["-posted", "-pk"],
            },
        ),
        migrations.CreateModel(
            name="Refresh",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        editable=False,
                        max_length=8,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0, editable=False)),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "due",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, editable=False, null=True
                    ),
                ),
                ("requests", models.PositiveIntegerField(default=0, editable=False)),
                ("progress", models.FloatField(default=0, editable=False)),
                ("error", models.TextField(blank=True, editable=False)),
                ("after_close", models.BooleanField(default=False)),
                (
                    "phase",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="refresh",
                        to="challenges.phase",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(verbose_name="short name")),
                ("title", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True, help_text="Markdown.")),
                (
                    "unlisted_zero",
                    models.BooleanField(
                        default=False, verbose_name="cells that a prediction leaves out count as 0"
                    ),
                ),
                (
                    "secret_metrics",
                    models.BooleanField(
                        default=False, verbose_name="keep the metrics secret until the results"
                    ),
                ),
                (
                    "live_share",
                    models.FloatField(
                        default=0.5,
                        help_text="The share of the gold that feeds a live leaderboard, if a phase has one.",
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(0.95),
                        ],
                    ),
                ),
                ("split", models.JSONField(blank=True, editable=False, null=True)),
                (
                    "plan_salt",
                    models.CharField(
                        default=heldout.challenges.models.people.random_token, editable=False, max_length=32
                    ),
                ),
                ("committed_plan", models.TextField(blank=True, editable=False)),
                ("published", models.DateTimeField(blank=True, editable=False, null=True)),
                ("gold_released", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "candidate",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="challenges.evaluation",
                    ),
                ),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="challenges.challenge",
                    ),
                ),
                (
                    "evaluation",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="challenges.evaluation",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="phase",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="phases", to="challenges.task"
            ),
        ),
        migrations.AddField(
            model_name="evaluation",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="evaluations", to="challenges.task"
            ),
        ),
        migrations.CreateModel(
            name="DataFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[^./\\\\\\x00-\\x1f][^/\\\\\\x00-\\x1f]*\\Z", "Use a plain file name."
                            )
                        ],
                    ),
                ),
                (
                    "role",
                    models.SlugField(
                        blank=True, help_text="What a baseline takes it for, such as mrna or target."
                    ),
                ),
                ("description", models.CharField(blank=True, max_length=500)),
                ("file", models.CharField(editable=False, max_length=100)),
                ("size", models.PositiveBigIntegerField(editable=False)),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="data_files",
                        to="challenges.task",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                (
                    "alias",
                    models.CharField(
                        blank=True, help_text="If given, others see it in place of the name.", max_length=80
                    ),
                ),
                ("is_consortium", models.BooleanField(default=False, editable=False)),
                (
                    "disqualification",
                    models.TextField(blank=True, editable=False, help_text="The reason; empty if none."),
                ),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="teams",
                        to="challenges.challenge",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("joined", models.DateTimeField(default=django.utils.timezone.now)),
                ("left", models.DateTimeField(blank=True, null=True)),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="challenges.challenge",
                    ),
                ),
                (
                    "previous",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="challenges.membership",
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
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="challenges.team",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("email", models.EmailField(blank=True, max_length=254)),
                (
                    "token",
                    models.CharField(
                        default=heldout.challenges.models.people.random_token,
                        editable=False,
                        max_length=32,
                        unique=True,
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="challenges.challenge",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="challenges.team",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="ConsortiumLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("accepted", models.BooleanField(default=False)),
                (
                    "consortium",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="challenges.team",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consortium_links",
                        to="challenges.team",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Allowance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("extra_uploads", models.PositiveIntegerField(default=0)),
                ("closes", models.DateTimeField(blank=True, null=True, verbose_name="later deadline")),
                ("reason", models.TextField()),
                ("granted", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "phase",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="allowances",
                        to="challenges.phase",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="allowances",
                        to="challenges.team",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Page",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(verbose_name="short name")),
                ("title", models.CharField(max_length=200)),
                ("body", models.TextField(help_text="Markdown.")),
                (
                    "participants_only",
                    models.BooleanField(default=False, verbose_name="only for those who accepted the rules"),
                ),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pages",
                        to="challenges.challenge",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("challenge", "slug"), name="one_page_per_slug")
                ],
            },
        ),
        migrations.CreateModel(
            name="Registration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("approved", "Approved"), ("rejected", "Rejected")],
                        max_length=8,
                    ),
                ),
                ("accepted_rules", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "named",
                    models.BooleanField(
                        default=False, verbose_name="name me as an author in the challenge's report"
                    ),
                ),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="registrations",
                        to="challenges.challenge",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="registrations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("challenge", "user"), name="one_registration_each")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("challenge", "slug"), name="one_task_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="phase",
            constraint=models.UniqueConstraint(fields=("task", "slug"), name="one_phase_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="evaluation",
            constraint=models.UniqueConstraint(fields=("task", "number"), name="one_evaluation_per_number"),
        ),
        migrations.AddConstraint(
            model_name="datafile",
            constraint=models.UniqueConstraint(fields=("task", "name"), name="one_file_per_name"),
        ),
        migrations.AddConstraint(
            model_name="datafile",
            constraint=models.UniqueConstraint(
                condition=models.Q(("role", ""), _negated=True),
                fields=("task", "role"),
                name="one_file_per_role",
                violation_error_message="Another file of this task has that role.",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                condition=models.Q(("left", None)), fields=("challenge", "user"), name="one_team_each"
            ),
        ),
        migrations.AddConstraint(
            model_name="consortiumlink",
            constraint=models.UniqueConstraint(fields=("consortium", "team"), name="one_link_each"),
        ),
        migrations.AddConstraint(
            model_name="consortiumlink",
            constraint=models.UniqueConstraint(
                condition=models.Q(("accepted", True)), fields=("team",), name="one_consortium_each"
            ),
        ),
    ]
