"""What a report says besides the numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Author:
    """A person who agreed to be named."""

    name: str
    affiliation: str = ""
    orcid: str = ""


@dataclass(frozen=True)
class TeamInfo:
    """`name` is the name of the team's entry. The write-up is shown as plain text."""

    name: str
    write_up: str = ""
    code_url: str = ""
    authors: tuple[Author, ...] = ()


@dataclass(frozen=True)
class LiveScore:
    """A score that the live board showed for a team."""

    time: datetime
    name: str
    score: float


@dataclass(frozen=True)
class About:
    title: str = "Challenge results"
    edition: str = ""
    # Why this edition replaced the one before it.
    reason: str = ""
    # Anything else that a reader should know before the findings.
    note: str = ""
    address: str = ""
    citation: str = ""
    teams: tuple[TeamInfo, ...] = ()
    live_ranks: Mapping[str, int] = field(default_factory=dict)
    history: tuple[LiveScore, ...] = ()
