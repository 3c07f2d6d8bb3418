"""From two data files to fitted baselines in the console, and on to a team's starter kit."""

import json

import pytest
from playwright.sync_api import expect

from harness.factories import PASSWORD
from tests.browser.checks import assert_usable, sign_in

pytestmark = pytest.mark.stack

TASK = "/challenges/cohort/tasks/task/"


def test_an_organizer_fits_baselines_in_one_step_and_a_team_gets_its_kit(start_site, visit):
    site = start_site()
    site.arrange(
        "from harness.hosted_tasks import hosted\n"
        "from harness.tabular_tasks import tabular_task\n"
        "challenge = f.make_challenge('cohort', f.make_user('olga', may_organize=True))\n"
        "hosted(tabular_task('survival'), challenge)\n"
        "f.make_member(challenge, username='tim')"
    )
    organizer, team = visit(site), visit(site)
    sign_in(organizer, "olga", PASSWORD)
    organizer.goto("/console/cohort/tasks/task/baselines/")
    stale = organizer.context.new_page()
    stale.goto(organizer.url)

    expect(organizer.get_by_role("checkbox", name="lvq")).to_have_count(0)
    organizer.get_by_role("button", name="Fit the baselines").click()
    expect(organizer.get_by_text("Ready")).to_have_count(2)
    assert_usable(organizer)
    stale.get_by_role("button", name="Fit the baselines").click()
    expect(stale.get_by_text("has that name")).to_be_visible()

    sign_in(team, "tim", PASSWORD)
    team.goto(TASK)
    assert_usable(team)
    with team.expect_download() as download:
        team.get_by_role("link", name="Python notebook").click()
    assert site.url in json.loads(download.value.path().read_bytes())["cells"][1]["source"]
