"""The collections on people and teams: each one's address, resource and name."""

from heldout.api import accounts, people, teams
from heldout.api.base import Resource

Collections = list[tuple[str, type[Resource], str]]

OWN: Collections = [
    ("tokens", accounts.Tokens, "token"),
    ("messages", accounts.Messages, "message"),
    ("invitations", teams.Invitations, "invitation"),
]
OF_CHALLENGE: Collections = [
    ("registrations", people.Registrations, "registration"),
    ("questions", people.Questions, "question"),
    ("messages", people.Letters, "letter"),
    ("teams", teams.Teams, "team"),
    ("invitations", teams.SentInvitations, "sent-invitation"),
    ("consortia", teams.Consortia, "consortium"),
    ("consortium-links", teams.ConsortiumLinks, "consortium-link"),
]
