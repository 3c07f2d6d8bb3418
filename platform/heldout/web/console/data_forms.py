"""What organizers type about data files."""

from typing import Any

from django import forms

from heldout.challenges.models import (
    DataFile,
)
from heldout.web.console.fields import FilesField, explained
from heldout.web.console.forms import (
    RowForm,
)
from heldout_baselines.proteomics.catalogue import ROLES


class DataUploadForm(forms.Form):
    uploads = FilesField()


class DataFileForm(RowForm):
    class Meta:
        model = DataFile
        fields = ["name", "description", "role"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        roles = {"": "Baselines go by the file’s name."} | ROLES
        # An archive or the API may have given it a role that no method of ours knows.
        roles.setdefault(self.instance.role, "Its present role.")
        choices = [(role, explained(role or "None", text)) for role, text in roles.items()]
        self.fields["role"] = forms.ChoiceField(
            label="Role for a fitted baseline", required=False, widget=forms.RadioSelect, choices=choices
        )
