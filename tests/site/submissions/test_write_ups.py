import re
from contextvars import copy_context
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.urls import reverse
from django.utils import timezone

from harness import factories as f
from heldout.challenges.access import OPERATOR, team_of
from heldout.challenges.models import Allowance, Phase
from heldout.common.arrival import ARRIVED
from heldout.common.errors import Conflict
from heldout.submissions.entries import entrants_lacking_write_ups, ranked_entries
from heldout.submissions.models import Attachment, WriteUp
from heldout.submissions.write_ups import write_up_review, write_up_save
from heldout_scoring.errors import InvalidInput, TooLarge
from tests.site.api import calling
from tests.site.web.helpers import client_of, words

pytestmark = pytest.mark.django_db


def hours(number):
    return timezone.now() + timedelta(hours=number)


class Course:
    """A task that requires write-ups in two hours, with an upload from each team."""

    def __init__(self, *names):
        self.task = f.make_task(phase={"closes": hours(1), "write_ups_due": hours(2)})
        self.members = {name: f.make_member(self.task.challenge, name) for name in names}
        self.teams = {name: team_of(user, self.task.challenge) for name, user in self.members.items()}
        for user in self.members.values():
            f.upload(user, self.task)

    def write(self, name, **fields):
        return write_up_save(actor=self.members[name], task=self.task, team=self.teams[name], **fields)

    def review(self, name, review, **fields):
        write_up = WriteUp.objects.get(team=self.teams[name])
        return write_up_review(actor=OPERATOR, write_up=write_up, review=review, **{"note": "More."} | fields)

    def fall_due(self):
        Phase.objects.update(closes=timezone.now(), write_ups_due=timezone.now())

    def ranked(self):
        return {
            name for name, team in self.teams.items() if team.pk in ranked_entries(self.task.phases.get())
        }

    def page(self, name, *more):
        return reverse(name, args=[self.task.challenge.slug, self.task.slug, *more])


def test_once_they_are_due_only_teams_with_a_write_up_that_counts_are_ranked():
    course = Course("Prompt", "Sent back", "Late", "Silent")
    course.write("Prompt", text="A forest.")
    course.write("Sent back", text="x")
    course.review("Sent back", "revise")
    assert len(course.ranked()) == 4

    course.fall_due()
    course.write("Late", text="A net.")
    course.write("Sent back", text="x")
    course.write("Prompt", text="A random forest.")
    assert course.ranked() == {"Prompt"}
    assert list(entrants_lacking_write_ups(course.task).values()) == ["to be revised", "late", "missing"]

    course.write("Sent back", text="A lasso.")
    course.review("Late", "accepted")
    course.write("Late", text="A deep net.")
    assert course.ranked() == {"Prompt", "Sent back", "Late"}


def test_an_extension_moves_the_teams_date_for_its_write_up():
    course = Course("Extended")
    course.fall_due()
    course.write("Extended", text="A net.")
    assert not course.ranked()

    team, phase = course.teams["Extended"], course.task.phases.get()
    Allowance.objects.create(phase=phase, team=team, closes=timezone.now(), reason="An outage.")

    assert course.ranked() == {"Extended"}


def test_a_review_is_of_the_write_up_that_was_read_and_tells_the_team_once():
    course = Course("Team")
    seen = course.write("Team", text="A forest.").digest
    course.write("Team", attach=[ContentFile(b"1", name="a.pdf")])
    with pytest.raises(Conflict, match="changed its write-up"):
        course.review("Team", "accepted", seen=seen)
    with pytest.raises(InvalidInput, match="what to revise"):
        course.review("Team", "revise", note=" ")

    course.review("Team", "revise", note="Name your data.")
    course.review("Team", "revise", note="Name your data.")

    assert [m.body for m in course.members["Team"].inbox.filter(subject__contains="write-up")] == [
        "Name your data."
    ]


def test_attachments_are_replaced_by_name_and_a_refusal_keeps_all_as_it_was(settings):
    course = Course("Team")
    course.write("Team", attach=[ContentFile(b"old", name="a.pdf")])
    course.write("Team", attach=[ContentFile(b"new", name="a.pdf")])
    files = default_storage.listdir("write-ups")

    with pytest.raises(InvalidInput, match="10 attachments"):
        course.write("Team", text="Lost?", attach=[ContentFile(b"1", name=f"{n}.pdf") for n in range(10)])
    with pytest.raises(InvalidInput, match="is empty"):
        course.write("Team", detach=[Attachment.objects.get().pk])
    settings.MAX_UPLOAD_BYTES = 2
    with pytest.raises(TooLarge):
        course.write("Team", attach=[ContentFile(b"123", name="b.pdf")])

    assert default_storage.open(Attachment.objects.get().file).read() == b"new"
    assert default_storage.listdir("write-ups") == files


def test_the_pages_lead_from_the_requirement_through_a_revision():
    course = Course("Forest", "Silent")
    member, organizer = client_of(course.members["Forest"]), client_of(f.organizer_of(course.task))
    assert "ranked only with a write-up. It is due by" in words(member.get(course.page("web:task")))
    member.post(
        course.page("web:write_up"), {"text": "Trees.", "attach": [ContentFile(b"%PDF", name="m.pdf")]}
    )
    assert "It is due by" not in words(member.get(course.page("web:submissions")))

    listed = words(organizer.get(course.page("console:write_ups")))
    review = course.page("console:write_up", course.teams["Forest"].pk)
    link = re.search(r'href="([^"]+)">m.pdf', organizer.get(review).text)[1]
    organizer.post(review, {"review": "revise", "note": "Name your data."})

    assert re.search("Silent Not ranked: missing None Forest Not reviewed", listed)
    assert organizer.get(link).getvalue() == b"%PDF"
    assert re.search("ask you to revise.*Name your data", words(member.get(course.page("web:write_up"))))


def test_the_api_attaches_reviews_and_lists_who_is_missing():
    course = Course("Forest", "Silent")
    member, organizer = (
        calling.client_of(u) for u in (course.members["Forest"], f.organizer_of(course.task))
    )
    base = f"{calling.address(course.task)}write-ups/"
    own = f"{base}{course.teams['Forest'].pk}/"

    saved = calling.ok(
        calling.send_file(member, f"{own}attachments/", ContentFile(b"%PDF", name="m.pdf")), 201
    )
    reviewed = calling.ok(organizer.post(f"{own}review/", {"review": "accepted", "seen": saved["digest"]}))

    assert reviewed["review"] == "accepted"
    assert calling.ok(organizer.get(f"{own}attachments/{saved['attachments'][0]['id']}/")) == b"%PDF"
    assert calling.results(organizer.get(f"{base}lacking/")) == [
        {"team": course.teams["Silent"].pk, "fault": "missing"}
    ]


def test_a_write_up_that_waited_for_a_busy_server_is_on_time():
    course, request = Course("Prompt"), copy_context()
    request.run(ARRIVED.set, timezone.now())
    course.fall_due()

    request.run(course.write, "Prompt", attach=[ContentFile(b"%PDF", name="methods.pdf")])

    assert course.ranked() == {"Prompt"}
