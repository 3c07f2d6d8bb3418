"""What every service does to a row: validate it, save it, and say what changed."""

import math
from collections.abc import Iterator
from datetime import datetime

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError
from django.db.models import Model, TextField

from heldout.common.errors import Conflict
from heldout_scoring.errors import InvalidInput

# Far from the ends of the calendar, which a change of time zone would overrun.
YEARS = range(1900, 3000)


def save_valid(instance: Model) -> None:
    try:
        if faults := dict(_unstorable(instance)):
            raise ValidationError(faults)
        instance.full_clean()
    except ValidationError as error:
        raise InvalidInput(
            *(
                message if field == NON_FIELD_ERRORS else f"{field.replace('_', ' ').capitalize()}: {message}"
                for field, messages in error.message_dict.items()
                for message in messages
            )
        ) from error
    try:
        instance.save()
    except IntegrityError as error:
        # Validation cannot see a row that is not committed yet, as after a double click.
        raise Conflict("The same thing was saved a moment ago. Look at it again.") from error


def _unstorable(instance: Model) -> Iterator[tuple[str, str]]:
    """Values that Django's validators let through, and that a database or a page would fail on."""
    for field in instance._meta.concrete_fields:
        match field.value_from_object(instance):
            case str(text) if "\0" in text:
                yield field.name, "Remove the NUL character."
            case float(number) if not math.isfinite(number):
                yield field.name, "Give a finite number."
            case datetime(year=year) if year not in YEARS:
                yield field.name, f"Give a year from {YEARS[0]} to {YEARS[-1]}."


class Changes(dict[str, str]):
    def __str__(self) -> str:
        return "; ".join(f"{name.replace('_', ' ')} {change}" for name, change in self.items())


def changes(instance: Model) -> Changes:
    """How an edited instance differs from its row, in words for the audit log."""
    stored = type(instance)._default_manager.get(pk=instance.pk)
    changed = Changes()
    for field in instance._meta.concrete_fields:
        old, new = field.value_from_object(stored), field.value_from_object(instance)
        if old != new:
            changed[field.name] = "edited" if isinstance(field, TextField) else f"from {old} to {new}"
    return changed
