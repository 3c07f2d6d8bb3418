from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models


def scoring_gather(apps: Apps, schema_editor: object) -> None:
    """Heldout 0.1 read every gold as a matrix, and applied a threshold to the absolute value."""
    evaluations: Any = apps.get_model("challenges", "Evaluation").objects
    for evaluation in evaluations.select_related("task").defer("split", "task__split"):
        fields = {"kind": evaluation.kind, "layout": "matrix", "plan": evaluation.plan_fields}
        if evaluation.threshold is not None:
            fields |= {"threshold": evaluation.threshold, "direction": "either"}
        if evaluation.ignored_rows:
            fields["ignored_rows"] = evaluation.ignored_rows
        if evaluation.task.unlisted_zero:
            fields["unlisted_zero"] = True
        evaluations.filter(pk=evaluation.pk).update(scoring_fields=fields)


class Migration(migrations.Migration):
    dependencies = [("challenges", "0009_people_of_0_1")]

    operations = [
        migrations.AddField(
            "evaluation", "scoring_fields", models.JSONField(default=dict), preserve_default=False
        ),
        migrations.RunPython(scoring_gather),
    ]
