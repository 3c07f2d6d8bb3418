"""What organizers type about baselines."""

from typing import Any

from django import forms

from heldout.challenges.models import (
    Task,
)
from heldout.submissions.baselines import methods_for
from heldout.web.console.fields import explained


class BaselineFileForm(forms.Form):
    name = forms.CharField(max_length=80)
    file = forms.FileField(label="Prediction", allow_empty_file=True)


class FitForm(forms.Form):
    name = forms.CharField(max_length=80, required=False, help_text="By default the method’s.")
    seed = forms.IntegerField(min_value=0, max_value=2**31 - 1, initial=0)

    def __init__(self, *args: Any, task: Task, **options: Any) -> None:
        super().__init__(*args, **options)
        choices = [(name, explained(name, method.description)) for name, method in methods_for(task).items()]
        self.fields["method"] = forms.ChoiceField(widget=forms.RadioSelect, choices=choices)
        self.order_fields(["method"])
