"""The collections on people and teams: each one's address, resource and name."""

from heldout.api import accounts, teams
from heldout.api.base import Resource

Collections = list[tuple[str, type[Resource], str]]

OWN: Collections = [
    ("tokens", accounts.Tokens, "token"),
    ("invitations", teams.Invitations, "invitation"),
]
OF_CHALLENGE: Collections = [
    ("registrations", teams.Registrations, "registration"),
    ("teams", teams.Teams, "team"),
    ("invitations", teams.SentInvitations, "sent-invitation"),
    ("consortia", teams.Consortia, "consortium"),
    ("consortium-links", teams.ConsortiumLinks, "consortium-link"),
]
