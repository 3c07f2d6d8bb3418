"""The form for a task's gold standard and scoring plan."""

from dataclasses import asdict, fields
from typing import Any

from django import forms

from heldout.challenges.evaluations import Scoring, has_entries, scoring_of
from heldout.challenges.models import Task
from heldout.web.console.fields import LinesField, explained
from heldout.web.forms import EditForm
from heldout_scoring.kinds import kind_named
from heldout_scoring.plan import Plan

KINDS = {
    "certainty": "Teams say how sure they are, from 0 to 1, that each cell is positive.",
    "regression": "Teams predict the values themselves.",
}
USUAL = {"certainty": "AUPR, PCC and BAC", "regression": "the Pearson that suits the gold’s shape"}
RANK_RULES = [
    ("sum", explained("By the sum of the metrics", "As in the IMPROVER challenge.")),
    ("mean_rank", explained("By the mean rank on the metrics", "Always used if their directions differ.")),
]
LARGEST_INTEGER = 2**53


class ScoringForm(EditForm):
    kind = forms.ChoiceField(
        label="What teams predict",
        widget=forms.RadioSelect,
        choices=[(kind, explained(kind.capitalize(), text)) for kind, text in KINDS.items()],
    )
    threshold = forms.FloatField(
        required=False,
        help_text="A cell is positive if its absolute value is above this. Empty if the gold holds 0 and 1.",
    )
    ignored_rows = LinesField(required=False, help_text="Ids of rows that are not scored, one on each line.")
    rank_rule = forms.ChoiceField(
        label="How entries are ranked", widget=forms.RadioSelect, choices=RANK_RULES
    )
    unit = forms.TypedChoiceField(
        label="Resampling unit",
        required=False,
        empty_value=None,
        choices=[
            ("", "Chosen from the gold’s shape"),
            *((unit, unit.capitalize()) for unit in ("column", "row", "cell")),
        ],
        help_text="What is independent in your experiment, such as a stimulus or a patient.",
    )
    resamples = forms.IntegerField(required=False, help_text="Empty to follow the size of the gold.")
    alpha = forms.FloatField(label="Significance level")
    seed = forms.IntegerField(max_value=LARGEST_INTEGER)
    min_observed = forms.IntegerField(
        label="Values that a row needs", max_value=LARGEST_INTEGER, help_text="For the per-row metrics."
    )
    gold = forms.FileField(label="Another gold file", required=False, allow_empty_file=True)
    reason = forms.CharField(
        widget=forms.Textarea({"rows": 2}), help_text="The teams are told once you apply the correction."
    )

    def __init__(self, *args: Any, task: Task, **options: Any) -> None:
        self.current = current = scoring_of(task.current)
        initial = asdict(current) | asdict(current.plan) | {"ignored_rows": "\n".join(current.ignored_rows)}
        initial[f"{current.kind}_metrics"] = current.plan.metrics
        super().__init__(*args, initial=initial, **options)
        self.correcting = has_entries(task)
        if not self.correcting:
            del self.fields["reason"]
        for kind in KINDS:
            metrics = kind_named(kind).metrics.items()
            self.fields[f"{kind}_metrics"] = forms.MultipleChoiceField(
                label="Ranking metrics",
                required=False,
                widget=forms.CheckboxSelectMultiple,
                choices=[(name, explained(metric.label, metric.description)) for name, metric in metrics],
                help_text=f"Tick none for {USUAL[kind]}. The others are computed too, but do not rank.",
            )

    def scoring(self) -> Scoring:
        given = self.cleaned_data
        kind, ticked = given["kind"], given[f"{given['kind']}_metrics"]
        # Their order is part of the sealed plan.
        metrics = (
            self.current.plan.metrics if set(ticked) == set(self.current.plan.metrics) else tuple(ticked)
        )
        settings = {field.name: given[field.name] for field in fields(Plan) if field.name in given}
        threshold = given["threshold"] if kind == "certainty" else None
        return Scoring(kind, threshold, given["ignored_rows"], Plan(metrics, **settings))

    def clean(self) -> None:
        super().clean()
        if self.correcting and not (
            self.errors or self.cleaned_data["gold"] or self.scoring() != self.current
        ):
            raise forms.ValidationError("Nothing is changed, so there is nothing to correct.")
