"""What organizers type. The services check the rules."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils.text import slugify

from heldout.challenges.models import (
    Allowance,
    Announcement,
    Challenge,
    DataFile,
    Feedback,
    Page,
    Phase,
    Task,
    Team,
    Visibility,
)
from heldout.challenges.models.challenge import time_zones
from heldout.submissions.baselines import methods_for
from heldout.web.console.fields import FilesField, WallTimeField, ZoneField, explained
from heldout.web.forms import EditForm
from heldout_baselines.proteomics.catalogue import ROLES
from heldout_scoring.ladder import DEFAULT_UPLOADS

SLUG_LENGTH = 50
FEEDBACK_MODES = {
    Feedback.BLIND: "Teams see only that a file was accepted. With only blind phases, every cell is final.",
    Feedback.GUARDED: "A leaderboard from the live part. A team’s score moves only in clear steps, "
    "which slows what it can learn of the live labels.",
    Feedback.OPEN: "Every metric and test on the live part. Teams can work out its labels from the scores.",
    Feedback.PRACTICE: "After publication, on all cells. It never changes the results.",
}
VISIBILITIES = {
    Visibility.PUBLIC: "It is listed on the site, and anyone can register.",
    Visibility.INVITATION: "Only those whom you invite can see it.",
    Visibility.DRAFT: "Nobody else sees it. Once a team has joined, it cannot be a draft again.",
}


def markdown_area(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "markdown"})


class RowForm(EditForm, forms.ModelForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.pk is None:
            del self.fields["seen"]


class SluggedForm(RowForm):
    """The short name may be left to follow the title."""

    slug = forms.SlugField(
        label="Short name",
        required=False,
        max_length=SLUG_LENGTH,
        help_text="For the address. Empty to follow the title.",
    )

    def clean_slug(self) -> str:
        title = self.cleaned_data.get("title", "")
        slug = self.cleaned_data["slug"] or slugify(title)[:SLUG_LENGTH].strip("-")
        if title and not slug:
            raise forms.ValidationError("Give a short name of Latin letters, digits and hyphens.")
        return slug


class NewChallengeForm(SluggedForm):
    time_zone = ZoneField(
        initial="UTC", help_text="For your deadlines, and the midnight that resets a quota."
    )

    class Meta:
        model = Challenge
        fields = ["title", "slug", "time_zone"]


class SettingsForm(NewChallengeForm):
    class Meta:
        model = Challenge
        fields = ["title", "slug", "summary", "time_zone", "forum_url", "requires_approval", "simulated"]
        help_texts = {"summary": "A sentence for the list of challenges."}

    forum_url = forms.URLField(label="Forum address", required=False, max_length=200, assume_scheme="https")


class VisibilityForm(RowForm):
    visibility = forms.ChoiceField(
        label="Who can see the challenge",
        widget=forms.RadioSelect,
        choices=[(value, explained(value.label, text)) for value, text in VISIBILITIES.items()],
    )

    class Meta:
        model = Challenge
        fields = ["visibility"]


class TextsForm(RowForm):
    class Meta:
        model = Challenge
        fields = ["description", "rules"]
        labels = {"description": "Overview"}
        widgets = {"description": markdown_area(10), "rules": markdown_area(10)}


class PageForm(SluggedForm):
    class Meta:
        model = Page
        fields = ["title", "slug", "body", "participants_only"]
        labels = {"body": "Text"}
        widgets = {"body": markdown_area(16)}


class AnnouncementForm(forms.ModelForm):
    class Meta:
        model = Announcement
        fields = ["title", "body"]
        labels = {"body": "Text"}
        widgets = {"body": markdown_area(6)}


class ArchiveForm(forms.Form):
    archive = forms.FileField(help_text="A zip that Heldout exported, or one with a challenge.yaml.")


class NewTaskForm(SluggedForm):
    # An empty file goes on to the reader, which says more about it.
    gold = forms.FileField(label="Gold standard", allow_empty_file=True)

    class Meta:
        model = Task
        fields = ["title", "slug"]
        labels = {"title": "Title of the task"}


class TaskForm(SluggedForm):
    class Meta:
        model = Task
        fields = ["title", "slug", "description", "secret_metrics", "unlisted_zero"]
        widgets = {"description": markdown_area(10)}
        help_texts = {
            "secret_metrics": "Teams see a salted hash of the scoring plan from the opening, "
            "and the plan itself with the results.",
            "unlisted_zero": "For edge lists, as in DREAM. Otherwise a prediction must fill every cell.",
        }


class SplitForm(RowForm):
    class Meta:
        model = Task
        fields = ["live_share"]
        widgets = {"live_share": forms.NumberInput({"min": 0.05, "max": 0.95})}
        help_texts = {"live_share": "From 0.05 to 0.95. The rest of the gold is final."}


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


class ZonedForm(forms.ModelForm):
    """Its times are typed in the challenge's zone, as it was when the form was shown."""

    zone = ZoneField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, zone: str, **options: Any) -> None:
        super().__init__(*args, **options)
        zone = self.initial["zone"] = self.data["zone"] if self.data.get("zone") in time_zones() else zone
        for name, field in self.fields.items():
            if isinstance(field, forms.DateTimeField):
                instant: datetime | None = self.initial.pop(name, None)
                self.fields[name] = WallTimeField(
                    zone=ZoneInfo(zone),
                    instant=instant,
                    label=f"{field.label} ({zone})",
                    required=field.required,
                    help_text=field.help_text,
                )


class PhaseForm(ZonedForm, SluggedForm):
    feedback = forms.ChoiceField(
        label="What teams see while it runs",
        widget=forms.RadioSelect,
        choices=[(mode, explained(mode.capitalize(), text)) for mode, text in FEEDBACK_MODES.items()],
    )

    class Meta:
        model = Phase
        fields = [
            *("title", "slug", "opens", "closes", "feedback", "community"),
            *("daily_quota", "total_quota", "ladder_step", "ladder_decimals"),
        ]
        labels = {"ladder_decimals": "Decimals shown"}
        help_texts = {
            "daily_quota": "Empty for no limit. A day ends at midnight in the challenge’s time zone.",
            "total_quota": f"Empty for no limit or, on a guarded board, {DEFAULT_UPLOADS}.",
            "ladder_step": "How far an upload must beat the team’s shown total. Empty for the safe default.",
            "community": "It follows the published competition, and is ranked apart from it.",
        }


class AllowanceForm(ZonedForm):
    class Meta:
        model = Allowance
        fields = ["phase", "extra_uploads", "closes", "reason"]
        widgets = {"reason": forms.TextInput}

    def __init__(self, *args: Any, team: Team, **options: Any) -> None:
        super().__init__(*args, instance=Allowance(team=team), zone=team.challenge.time_zone, **options)
        phases = Phase.objects.filter(task__challenge=team.challenge).select_related("task")
        self.fields["phase"] = PhaseChoice(phases.order_by("task", "opens"), empty_label=None)


class PhaseChoice(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.task}: {obj}"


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


class ReasonForm(forms.Form):
    reason = forms.CharField(widget=forms.Textarea({"rows": 3}))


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
