import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.stack


def test_the_reference_makes_a_call_under_the_content_security_policy(start_site, visit):
    page = visit(start_site())
    page.goto("/api/v1/docs/")
    call = page.locator("#operations-challenges-challenge_list")

    call.get_by_text("The challenges that you can see").click()
    call.get_by_role("button", name="Try it out").click()
    call.get_by_role("button", name="Execute").click()

    expect(call.locator(".live-responses-table")).to_contain_text('"count": 0')
