import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

CASCADE = django.db.models.deletion.CASCADE


def _id() -> tuple[str, models.Field]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


class Migration(migrations.Migration):
    dependencies = [("results", "0002_heavy_jobs"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.RemoveConstraint("analysis", "one_working_analysis_each"),
        migrations.RenameModel("Analysis", "Snapshot"),
        migrations.AlterModelOptions("snapshot", {}),
        migrations.RenameField("snapshot", "snapshot", "content"),
        migrations.RenameField("report", "analysis", "snapshot"),
        migrations.AlterField(
            "snapshot", "board", models.ForeignKey("results.board", CASCADE, related_name="snapshots")
        ),
        migrations.AlterField(
            "snapshot",
            "evaluation",
            models.ForeignKey("challenges.evaluation", CASCADE, related_name="snapshots"),
        ),
        migrations.AlterField(
            "snapshot",
            "edition",
            models.ForeignKey("results.edition", CASCADE, blank=True, null=True, related_name="snapshots"),
        ),
        migrations.AddConstraint(
            "snapshot",
            models.UniqueConstraint(
                condition=models.Q(("frozen", False)),
                fields=("board", "evaluation"),
                name="one_working_snapshot_each",
            ),
        ),
        # The rows that exist are of format 1.
        migrations.AddField("snapshot", "format", models.PositiveSmallIntegerField(default=1)),
        migrations.AlterField("snapshot", "format", models.PositiveSmallIntegerField(default=2)),
        migrations.AddField("snapshot", "titles", models.JSONField(blank=True, null=True)),
        migrations.AddField("snapshot", "live", models.JSONField(blank=True, null=True)),
        migrations.AddField("edition", "tests_redone", models.BooleanField(default=False)),
        migrations.AddField("score", "digest", models.CharField(blank=True, max_length=64)),
        migrations.CreateModel(
            "Credit",
            [
                _id(),
                ("snapshot", models.ForeignKey("results.snapshot", CASCADE, related_name="credits")),
                ("name", models.TextField()),
                ("is_alias", models.BooleanField()),
                ("write_up", models.TextField(blank=True)),
                ("code_url", models.TextField(blank=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("snapshot", "name"), name="one_credit_per_entry")
                ]
            },
        ),
        migrations.CreateModel(
            "CreditedPerson",
            [
                _id(),
                ("credit", models.ForeignKey("results.credit", CASCADE, related_name="people")),
                (
                    "user",
                    models.ForeignKey(
                        settings.AUTH_USER_MODEL, CASCADE, blank=True, null=True, related_name="+"
                    ),
                ),
                ("name", models.TextField()),
                ("affiliation", models.TextField(blank=True)),
                ("orcid", models.TextField(blank=True)),
            ],
            options={"ordering": ["pk"], "verbose_name": "published author"},
        ),
    ]
