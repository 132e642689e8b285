import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import annotation.models.people


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Allowance",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("used", models.PositiveIntegerField(default=0)),
                ("ends_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("text", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("queue", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Restoration",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("backed_up_at", models.DateTimeField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("casts_doubt", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("full_access", models.BooleanField(default=False)),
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
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(blank=True, max_length=64, null=True)),
                ("model", models.CharField(max_length=210)),
                ("sample", models.PositiveIntegerField(default=1)),
                ("request", models.JSONField()),
                ("reply", models.JSONField(blank=True, null=True)),
                ("text", models.TextField(blank=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("replied", "Replied"),
                            ("refused", "Refused"),
                            ("truncated", "Truncated"),
                            ("failed", "Failed"),
                        ],
                        max_length=12,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                ("served_model", models.TextField(blank=True)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("key",), name="one_reply_per_request")],
            },
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "platform",
                    models.CharField(
                        choices=[("link", "Link"), ("prolific", "Prolific"), ("mturk", "MTurk")], max_length=12
                    ),
                ),
                ("platform_id", models.CharField(max_length=200)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("platform", "platform_id"), name="one_row_per_person")],
            },
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(max_length=80, unique=True)),
                ("title", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("owners", models.ManyToManyField(blank=True, related_name="studies", to=settings.AUTH_USER_MODEL)),
                (
                    "rehearsal_of",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rehearsals",
                        to="annotation.study",
                    ),
                ),
                (
                    "viewers",
                    models.ManyToManyField(blank=True, related_name="viewed_studies", to=settings.AUTH_USER_MODEL),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=30)),
                ("subject_id", models.BigIntegerField(default=0)),
                ("arguments", models.JSONField(blank=True, default=dict)),
                ("queue", models.CharField(max_length=12)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=12,
                    ),
                ),
                ("again", models.BooleanField(default=False)),
                ("attended", models.BooleanField(default=False)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("done", models.PositiveBigIntegerField(default=0)),
                ("total", models.PositiveBigIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="annotation.study",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("state", "queued")), fields=["due_at"], name="queued_jobs"),
                    models.Index(condition=models.Q(("state", "running")), fields=["lease_until"], name="running_jobs"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "kind", "subject_id"), name="one_job_per_subject")
                ],
            },
        ),
        migrations.CreateModel(
            name="Recruitment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "recruiter",
                    models.CharField(
                        choices=[("link", "Link"), ("prolific", "Prolific"), ("mturk", "MTurk")], max_length=12
                    ),
                ),
                (
                    "venue",
                    models.CharField(
                        choices=[("live", "Live"), ("sandbox", "Sandbox"), ("marketplace", "Rehearsal marketplace")],
                        default="live",
                        max_length=12,
                    ),
                ),
                ("token", models.CharField(default=annotation.models.people.new_token, max_length=32, unique=True)),
                ("places", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("launching", "Launching"),
                            ("unknown", "Unknown"),
                            ("failed", "Failed"),
                            ("draft", "Draft"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("ended", "Ended"),
                            ("closed", "Closed"),
                        ],
                        default="open",
                        max_length=12,
                    ),
                ),
                ("rules", models.JSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("erased_at", models.DateTimeField(blank=True, null=True)),
                ("remote_id", models.CharField(blank=True, max_length=100)),
                ("endpoint", models.CharField(blank=True, max_length=500)),
                ("address", models.CharField(blank=True, max_length=500)),
                ("reward", models.DecimalField(blank=True, decimal_places=2, max_digits=12, null=True)),
                ("currency", models.CharField(blank=True, max_length=3)),
                ("fees", models.DecimalField(blank=True, decimal_places=2, max_digits=12, null=True)),
                ("eligibility", models.TextField(blank=True)),
                ("terms_hash", models.CharField(blank=True, max_length=16)),
                ("codes", models.JSONField(blank=True, default=dict)),
                ("synced_at", models.DateTimeField(blank=True, null=True)),
                ("problem", models.TextField(blank=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="recruitments", to="annotation.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Screening",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cutoffs", models.JSONField(default=dict)),
                ("warnings", models.JSONField(default=list)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="screening", to="annotation.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("page", models.BinaryField()),
                ("archive", models.BinaryField()),
                ("built_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="report", to="annotation.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject", models.CharField(max_length=30)),
                ("subject_id", models.BigIntegerField()),
                ("before", models.CharField(blank=True, max_length=64)),
                ("after", models.CharField(max_length=64)),
                ("actor", models.CharField(blank=True, max_length=150)),
                ("reason", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="annotation.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=80)),
                ("based_on", models.CharField(blank=True, max_length=64)),
                ("example", models.CharField(blank=True, max_length=60)),
                ("upload_name", models.CharField(blank=True, max_length=255)),
                ("upload", models.BinaryField(default=b"")),
                ("choices", models.JSONField(blank=True, default=dict)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="drafts", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drafts",
                        to="annotation.study",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("author", "study"), name="one_draft_of_a_study_each")],
            },
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("amount", models.DecimalField(decimal_places=2, max_digits=12)),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotation.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AnalysisPlan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "cause",
                    models.CharField(
                        choices=[("preregistered", "Preregistered"), ("launched", "Launched"), ("changed", "Changed")],
                        max_length=14,
                    ),
                ),
                ("version_number", models.PositiveIntegerField()),
                ("design", models.TextField()),
                ("design_hash", models.CharField(max_length=64)),
                ("analysis_hash", models.CharField(max_length=64)),
                ("finished", models.PositiveIntegerField(default=0)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="plans", to="annotation.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[("loaded", "Loaded"), ("planned", "Planned")], default="planned", max_length=12
                    ),
                ),
                ("design", models.TextField()),
                ("texts", models.JSONField()),
                ("design_hash", models.CharField(max_length=64)),
                ("analysis_hash", models.CharField(max_length=64)),
                ("columns", models.JSONField()),
                ("examples_hash", models.CharField(blank=True, max_length=64)),
                ("recipe_hash", models.CharField(blank=True, max_length=64)),
                ("generated_by", models.CharField(blank=True, max_length=210)),
                ("loaded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="annotation.study"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "number"), name="version_number_once_per_study")
                ],
            },
        ),
        migrations.CreateModel(
            name="Slot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rank", models.PositiveIntegerField()),
                ("cell", models.TextField()),
                ("arm", models.CharField(blank=True, max_length=60)),
                ("replicate", models.PositiveIntegerField()),
                ("screens", models.JSONField()),
                ("is_open", models.BooleanField(default=True)),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slots",
                        to="annotation.version",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("is_open", True)), fields=["version", "rank"], name="open_slots")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("version", "cell", "replicate"), name="replicate_once_per_cell")
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("purpose", models.CharField(max_length=30)),
                ("model", models.CharField(max_length=210)),
                ("settings", models.JSONField(default=dict)),
                ("fingerprint", models.CharField(max_length=64)),
                ("concurrency", models.PositiveIntegerField(default=8)),
                ("max_calls", models.PositiveBigIntegerField(blank=True, null=True)),
                ("max_total_tokens", models.PositiveBigIntegerField(blank=True, null=True)),
                ("calls", models.PositiveBigIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("failed", models.PositiveBigIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "job",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="run",
                        to="annotation.job",
                    ),
                ),
                ("model_calls", models.ManyToManyField(related_name="runs", to="annotation.modelcall")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="annotation.study"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="annotation.version",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("version", "purpose", "model", "fingerprint"), name="one_run_per_setup"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sample", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("human", "Human"), ("model", "Model"), ("simulated", "Simulated")],
                        default="human",
                        max_length=12,
                    ),
                ),
                ("pseudonym", models.CharField(default=annotation.models.people.new_pseudonym, max_length=40)),
                ("token", models.CharField(default=annotation.models.people.new_token, max_length=32, unique=True)),
                (
                    "code",
                    models.CharField(
                        default=annotation.models.people.new_code, max_length=16, verbose_name="completion code"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("completed", "Completed"),
                            ("expired", "Expired"),
                            ("returned", "Returned"),
                            ("screened_out", "Screened Out"),
                            ("surplus", "Surplus"),
                            ("voided", "Voided"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="active",
                        max_length=12,
                    ),
                ),
                ("submission_id", models.CharField(blank=True, max_length=200)),
                ("listing_id", models.CharField(blank=True, max_length=200)),
                ("submit_to", models.CharField(blank=True, max_length=500)),
                ("cell", models.TextField()),
                ("arm", models.CharField(blank=True, max_length=60)),
                ("screens", models.JSONField()),
                ("step", models.PositiveIntegerField(default=0)),
                ("answered", models.PositiveIntegerField(default=0)),
                ("shown_at", models.DateTimeField()),
                ("reloads", models.PositiveIntegerField(default=0)),
                ("started_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("withdrawal_asked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "withdrawn_from",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("active", "Active"),
                            ("completed", "Completed"),
                            ("expired", "Expired"),
                            ("returned", "Returned"),
                            ("screened_out", "Screened Out"),
                            ("surplus", "Surplus"),
                            ("voided", "Voided"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "consent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotation.consent",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="annotation.participant",
                    ),
                ),
                (
                    "recruitment",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="annotation.recruitment",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="annotation.run",
                    ),
                ),
                (
                    "slot",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="annotation.slot",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="annotation.study",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="assignments", to="annotation.version"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["study", "state", "expires_at"], name="holds_by_expiry"),
                    models.Index(fields=["recruitment", "state", "expires_at"], name="holds_by_recruitment"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("participant", "study"), name="one_attempt_per_person"),
                    models.UniqueConstraint(fields=("study", "pseudonym"), name="pseudonym_once_per_study"),
                    models.UniqueConstraint(
                        condition=models.Q(("state__in", ["active", "completed"])),
                        fields=("slot",),
                        name="one_holder_per_slot",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Demographics",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("answers", models.JSONField()),
                (
                    "assignment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="demographics",
                        to="annotation.assignment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("remote_id", models.CharField(max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("working", "Working"),
                            ("submitted", "Submitted"),
                            ("approved", "Approved"),
                            ("screened_out", "Screened Out"),
                            ("rejected", "Rejected"),
                            ("returned", "Returned"),
                            ("timed_out", "Timed Out"),
                        ],
                        max_length=12,
                    ),
                ),
                ("code", models.CharField(blank=True, max_length=100)),
                ("return_requested", models.BooleanField(default=False)),
                (
                    "assignment",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="submission",
                        to="annotation.assignment",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to="annotation.participant",
                    ),
                ),
                (
                    "recruitment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="annotation.recruitment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("recruitment", "participant"), name="one_submission_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("block", models.CharField(max_length=60)),
                ("item", models.TextField(blank=True)),
                ("try_number", models.PositiveSmallIntegerField(default=1)),
                ("sides", models.JSONField(blank=True, null=True)),
                ("stimulus_hash", models.CharField(max_length=16)),
                ("shown_at", models.DateTimeField()),
                ("answered_at", models.DateTimeField()),
                ("response_ms", models.PositiveBigIntegerField()),
                ("reloads", models.PositiveIntegerField(default=0)),
                ("client_ms", models.PositiveBigIntegerField(blank=True, null=True)),
                ("tab_leaves", models.PositiveIntegerField(blank=True, null=True)),
                ("pasted_chars", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="annotation.assignment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("assignment", "position"), name="one_trial_per_position")
                ],
            },
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("location", models.JSONField()),
                ("issue", models.JSONField()),
                ("description", models.TextField(blank=True)),
                ("suggestion", models.TextField(blank=True)),
                ("no_error", models.BooleanField(default=False)),
                ("leak_flagged", models.BooleanField(default=False)),
                ("calls", models.ManyToManyField(blank=True, related_name="critiques", to="annotation.modelcall")),
                (
                    "trial",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="feedback", to="annotation.trial"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "feedback",
            },
        ),
        migrations.CreateModel(
            name="Generation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("example", models.TextField()),
                ("format", models.CharField(max_length=60)),
                (
                    "step",
                    models.CharField(
                        choices=[
                            ("rationale", "Rationale"),
                            ("answer", "Answer"),
                            ("revised_rationale", "Revised Rationale"),
                            ("revised_answer", "Revised Answer"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[("generated", "Generated"), ("supplied", "Supplied"), ("simulated", "Simulated")],
                        default="generated",
                        max_length=12,
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=210)),
                ("text", models.TextField(blank=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("answered", "Answered"),
                            ("undecided", "Undecided"),
                            ("refused", "Refused"),
                            ("truncated", "Truncated"),
                            ("failed", "Failed"),
                        ],
                        max_length=12,
                    ),
                ),
                ("answer", models.TextField(blank=True)),
                ("gold", models.TextField(blank=True)),
                ("correct", models.BooleanField(blank=True, null=True)),
                ("f1", models.FloatField(blank=True, null=True)),
                ("parsed", models.BooleanField(blank=True, null=True)),
                ("quotes", models.PositiveIntegerField(blank=True, null=True)),
                ("invented_quotes", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "feedback",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="annotation.feedback",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="annotation.generation",
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="generations",
                        to="annotation.modelcall",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="generations", to="annotation.version"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("feedback", None)),
                        fields=("version", "example", "format", "step"),
                        name="one_original_per_step",
                    ),
                    models.UniqueConstraint(fields=("feedback", "step"), name="one_revision_per_step"),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("outcome", "answered"),
                            models.Q(("answer", ""), ("correct", None), ("f1", None)),
                            _connector="OR",
                        ),
                        name="only_a_generated_answer_is_scored",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Response",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("question", models.TextField()),
                ("answer", models.TextField(blank=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("answered", "Answered"),
                            ("skipped", "Skipped"),
                            ("undecided", "Undecided"),
                            ("refused", "Refused"),
                            ("truncated", "Truncated"),
                            ("failed", "Failed"),
                        ],
                        default="answered",
                        max_length=12,
                    ),
                ),
                ("is_rating", models.BooleanField(default=False)),
                ("value", models.IntegerField(blank=True, null=True)),
                ("side", models.CharField(blank=True, max_length=1)),
                ("gold", models.TextField(blank=True)),
                ("correct", models.BooleanField(blank=True, null=True)),
                ("earns_bonus", models.BooleanField(default=False)),
                (
                    "call",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="annotation.modelcall",
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="responses",
                        to="annotation.trial",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("call__isnull", False)), fields=["call"], name="answers_by_call")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("trial", "question"), name="one_answer_per_question"),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("outcome", "answered"),
                            models.Q(("answer", ""), ("correct", None), ("earns_bonus", False)),
                            _connector="OR",
                        ),
                        name="only_an_answer_is_scored",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[],
            options={
                "proxy": True,
            },
            bases=("annotation.response",),
        ),
        migrations.CreateModel(
            name="SourceFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=500)),
                ("content", models.BinaryField()),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="annotation.version",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("version", "name"), name="file_name_once_per_version")],
            },
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("columns", models.JSONField()),
                ("source", models.TextField(blank=True)),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="annotation.version",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("version", "key"), name="item_key_once_per_version")],
            },
        ),
        migrations.CreateModel(
            name="DraftFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=500)),
                ("content", models.BinaryField()),
                (
                    "draft",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="annotation.draft",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("draft", "name"), name="file_name_once_per_draft")],
            },
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rule", models.CharField(max_length=60)),
                ("reason", models.TextField(blank=True)),
                ("actor", models.CharField(blank=True, max_length=150)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exclusions",
                        to="annotation.assignment",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("assignment", "rule"), name="excluded_once_per_rule")],
            },
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "signal",
                    models.CharField(
                        choices=[
                            ("pasted", "Pasted text"),
                            ("left_tab", "Left the tab"),
                            ("fast", "Very fast"),
                            ("straight_line", "Same answer throughout"),
                            ("duplicate", "Text like another person's"),
                        ],
                        max_length=14,
                    ),
                ),
                ("reason", models.TextField()),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="annotation.assignment",
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.assignment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("assignment", "signal"), name="flagged_once_per_signal")
                ],
            },
        ),
        migrations.CreateModel(
            name="Coding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.CharField(choices=[("edit_made", "Edit Made"), ("leak", "Leak")], max_length=12)),
                ("value", models.BooleanField()),
                (
                    "judge_kind",
                    models.CharField(
                        choices=[("human", "Human"), ("model", "Model"), ("simulated", "Simulated")], max_length=12
                    ),
                ),
                ("judge", models.CharField(max_length=210)),
                ("judged_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "feedback",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="codings",
                        to="annotation.feedback",
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="codings",
                        to="annotation.modelcall",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("feedback", "label", "judge_kind", "judge"), name="one_label_per_judge"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("base", "Base"),
                            ("bonus", "Bonus"),
                            ("top_up", "Top-up"),
                            ("screen_out", "Screen-out"),
                            ("manual", "Manual"),
                        ],
                        max_length=12,
                    ),
                ),
                ("number", models.PositiveSmallIntegerField(default=1)),
                ("amount", models.DecimalField(decimal_places=2, max_digits=12)),
                ("currency", models.CharField(max_length=3)),
                ("token", models.CharField(default=annotation.models.people.new_token, max_length=32, unique=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("owed", "Owed"),
                            ("queued", "Queued"),
                            ("sending", "Sending"),
                            ("paid", "Paid"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="owed",
                        max_length=12,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("problem", models.TextField(blank=True)),
                ("other_bonuses", models.PositiveIntegerField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("released_at", models.DateTimeField(blank=True, null=True)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("paid_at", models.DateTimeField(blank=True, null=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payments",
                        to="annotation.assignment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("assignment", "kind", "number"), name="owed_once"),
                    models.CheckConstraint(condition=models.Q(("amount__gt", 0)), name="amount_is_positive"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("token", models.CharField(default=annotation.models.people.new_token, max_length=32, unique=True)),
                ("platform_id", models.CharField(max_length=200)),
                (
                    "recruitment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="annotation.recruitment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("recruitment", "platform_id"), name="one_invitation_each")
                ],
            },
        ),
        migrations.AddField(
            model_name="study",
            name="current",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="annotation.version"
            ),
        ),
        migrations.AddField(
            model_name="feedback",
            name="rationale",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="critiques", to="annotation.generation"
            ),
        ),
    ]
