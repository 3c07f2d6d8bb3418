"""The common form of a baseline, as the command and the site's workers call it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from heldout_scoring.table import Table

# A task's public data files, by role (`mrna`, `target`, ...) or, for a file with no role, by name.
Files = Mapping[str, Path]
# Called with the share of the work that is done, from 0 to 1.
Progress = Callable[[float], object]


@dataclass(frozen=True)
class Method:
    """`predict(files, seed, progress)` fits on the data that teams get. It is never given the gold.

    A certainty method also takes `threshold=`, the level above which a response is positive.
    """

    name: str
    kind: str
    description: str
    predict: Callable[..., Table]
