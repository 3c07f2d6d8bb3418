"""What organizers type about people and consortia."""

from typing import Any

from django import forms

from heldout.challenges.models import (
    Challenge,
)


class OrganizerForm(forms.Form):
    username = forms.CharField(max_length=150, help_text="Organizers see the gold, and cannot compete.")


class ConsortiumTeamsForm(forms.Form):
    def __init__(self, *args: Any, challenge: Challenge, **options: Any) -> None:
        super().__init__(*args, **options)
        teams = challenge.teams.filter(is_consortium=False, disqualification="").order_by("name").in_bulk()
        self.fields["teams"] = forms.TypedMultipleChoiceField(
            choices=[(pk, team.name) for pk, team in teams.items()],
            coerce=lambda pk: teams[int(pk)],
            label="Teams to invite",
            widget=forms.CheckboxSelectMultiple({"class": "long-choice"}),
        )


class ConsortiumForm(ConsortiumTeamsForm):
    name = forms.CharField(max_length=80)
