"""What every service does to a row: validate it, save it, and say what changed."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model, TextField

from heldout_scoring.errors import InvalidInput


def save_valid(instance: Model) -> None:
    try:
        instance.full_clean()
    except ValidationError as error:
        raise InvalidInput(
            *(
                message if field == NON_FIELD_ERRORS else f"{field.replace('_', ' ').capitalize()}: {message}"
                for field, messages in error.message_dict.items()
                for message in messages
            )
        ) from error
    instance.save()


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
