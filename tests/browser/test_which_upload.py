"""A team sees which upload counts, and an organizer grants and takes back an extension."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from harness.factories import PASSWORD
from tests.browser.checks import assert_usable, sign_in
from tests.browser.test_team_journey import press

pytestmark = pytest.mark.stack

TASK = "/challenges/cells/tasks/task/"
SCENE = """
from datetime import timedelta
from django.utils import timezone
now, day = timezone.now(), timedelta(days=1)
challenge = f.make_challenge("cells", f.make_user("host", may_organize=True))
task = f.make_task(challenge, phase={"opens": now - 9 * day, "closes": now - 2 * day, "title": "Warm-up"})
f.make_phase(task, "deciding", feedback="guarded", closes=now + day)
member = f.make_member(challenge, "Foresters", "fay")
for table in (f.prediction(task, skill=0), f.prediction(task, skill=0.1), f.labels()):
    f.upload(member, task, table)
f.upload(f.make_member(challenge), task, skill=1)
f.work()
"""


def test_a_team_learns_which_upload_counts_and_gets_an_extension(start_site, visit):
    site = start_site()
    site.arrange(SCENE)
    page, stale, host = (visit(site) for _ in range(3))
    for person, name in ((page, "fay"), (stale, "fay"), (host, "host")):
        sign_in(person, name, PASSWORD)
    main, asked = page.locator("main"), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))

    page.goto("/submissions/2/")
    press(page, "Make final")
    stale.goto(f"{TASK}submissions/")
    page.goto("/submissions/1/")
    press(page, "Make final")
    press(stale, "Go back to the latest upload")
    expect(stale.locator("body")).to_contain_text("your team has since made Submission 1 final")

    page.goto("/submissions/3/")
    press(page, "Withdraw")
    expect(page.locator("body")).to_contain_text("Your final entry is Submission 1")
    assert "stays behind your rank" in asked[0]
    assert_usable(page)
    page.goto(f"{TASK}leaderboard/")
    expect(main).to_contain_text("Your team ranks 1st")
    expect(main).to_contain_text(re.compile(r"Submission 3 .*withdrawn.*will rank Submission 1", re.DOTALL))

    host.goto("/console/cells/teams/1/")
    expect(host.get_by_label("Phase").locator("option:checked")).to_have_text("Task: Deciding")
    host.get_by_label("Later deadline").fill(f"{datetime.now(UTC) + timedelta(days=3):%Y-%m-%dT%H:%M}")
    host.get_by_label("Reason").fill("An outage")
    host.get_by_label("Phase").select_option(label="Task: Warm-up (closed)")
    press(host, "Grant the allowance")
    expect(host.locator("main")).to_contain_text("shut it out of Deciding")
    host.get_by_label("Phase").select_option(label="Task: Deciding")
    press(host, "Grant the allowance")
    expect(host.get_by_role("link", name="Take back")).to_be_visible()
    assert_usable(host)
    page.goto("/challenges/cells/")
    expect(main).to_contain_text("Foresters can upload in Deciding until")

    press(host, "Take back")
    press(host, "Take it back")
    expect(host.locator("body")).to_contain_text("The allowance is taken back")
    page.reload()
    expect(main).not_to_contain_text("Extended")
