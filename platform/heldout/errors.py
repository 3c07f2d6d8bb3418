"""Why a service refuses an act. Bad input is heldout_scoring's InvalidInput."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model

from heldout_scoring.errors import InvalidInput


class Refusal(Exception):
    """Its text is for the user, and says what to do next."""

    status = 400


class NotAllowed(Refusal):
    status = 403


class Conflict(Refusal):
    """The act does not fit the state that things are in."""

    status = 409


class LimitReached(Refusal):
    status = 429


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
