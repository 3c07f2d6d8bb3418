"""The words live in `heldout_scoring.display.words`."""

from heldout_scoring.display.words import *  # noqa: F403
