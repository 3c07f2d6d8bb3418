"""Why a service refuses an act. Bad input is heldout_scoring's InvalidInput."""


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


class Unavailable(Refusal):
    """A service that the site needs is down."""

    status = 503
