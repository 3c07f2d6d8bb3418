"""Who stands behind a board's entries, and how an edition is cited."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from django.conf import settings

from heldout.challenges.models import ConsortiumLink, Membership, Phase, Registration, Task
from heldout.disclosure.visibility import default_phase
from heldout.results.models import Edition
from heldout_scoring.report.about import Author, TeamInfo
from heldout_scoring.report.sheet import latex


def team_credits(task: Task, teams: Mapping[int, str]) -> dict[int, TeamInfo]:
    """By team id, given the name of each team's entry."""
    authors = _authors(task)
    write_ups = {write_up.team_id: write_up for write_up in task.write_ups.filter(team__in=teams)}
    return {
        team: TeamInfo(
            name,
            write_up=write_ups[team].text if team in write_ups else "",
            code_url=write_ups[team].code_url if team in write_ups else "",
            authors=tuple(authors.get(team, ())),
        )
        for team, name in teams.items()
    }


def _authors(task: Task) -> dict[int, list[Author]]:
    """Only those who agreed to be named. A name would unmask an alias, so nobody behind one appears."""
    challenge = task.challenge_id
    agreed = Registration.objects.filter(challenge=challenge, named=True).values("user")
    members = Membership.objects.filter(challenge=challenge, left=None, user__in=agreed, team__alias="")
    authors = defaultdict(list)
    for member in members.select_related("user"):
        user = member.user
        authors[member.team_id].append(Author(user.full_name or user.username, user.affiliation, user.orcid))
    links = ConsortiumLink.objects.filter(
        consortium__challenge=challenge, consortium__alias="", accepted=True
    )
    for consortium, team in links.values_list("consortium", "team"):
        authors[consortium] += authors[team]
    return authors


@dataclass(frozen=True)
class Citation:
    edition: Edition
    phase: Phase

    @property
    def title(self) -> str:
        """A challenge's only task often has the same title."""
        return ": ".join(dict.fromkeys([self.edition.task.challenge.title, self.edition.task.title]))

    @property
    def path(self) -> str:
        """The bare address leads to the last competition phase."""
        other = self.phase != default_phase(self.edition.task)
        return self.edition.get_absolute_url() + f"?phase={self.phase.slug}" * other

    @property
    def address(self) -> str:
        return settings.SITE_URL + self.path

    def __str__(self) -> str:
        edition = self.edition
        return f"{self.title} ({edition.published:%Y}). Results, edition {edition.number}. {self.address}"

    @property
    def bibtex(self) -> str:
        edition, task = self.edition, self.edition.task
        fields = {
            "title": f"{{{latex(self.title)}}}",
            "howpublished": f"Results, edition {edition.number}",
            "year": edition.published.year,
            "url": self.address,
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        return f"@misc{{{task.challenge.slug}-{task.slug}-{edition.number},\n{lines}}}"
