"""Every page for visitors and teams, on a desktop and a phone, in light and dark."""

import pytest
from playwright.sync_api import expect

from harness.factories import PASSWORD
from tests.browser.checks import Watch, assert_usable, sign_up

pytestmark = pytest.mark.stack

LIVE = "/challenges/translation-live/"
TASK = f"{LIVE}tasks/phospho/"
PAGES = {
    None: [
        "/",
        LIVE,
        f"{LIVE}rules/",
        f"{LIVE}data/",
        f"{LIVE}announcements/",
        "/challenges/translation/tasks/phospho/",
        "/accounts/login/",
        "/accounts/signup/",
        "/accounts/password/reset/",
    ],
    "participant": [
        f"{LIVE}data/",
        f"{LIVE}team/",
        TASK,
        f"{TASK}submissions/",
        f"{TASK}write-up/",
        "/account/",
        "/account/messages/",
        "/account/tokens/",
        "/accounts/email/",
        "/accounts/password/change/",
        "/accounts/2fa/",
        "/accounts/reauthenticate/",
    ],
    "organizer": [TASK],
}


@pytest.mark.parametrize("look", [{}, {"phone": True, "dark": True}], ids=["desktop-light", "phone-dark"])
@pytest.mark.parametrize("role", PAGES)
def test_pages_are_usable(demo_site, visit, role, look):
    page = visit(demo_site, role, **look)
    for path in PAGES[role]:
        assert page.goto(path).status == 200, path
        assert page.url == demo_site.url + path
        assert_usable(page)
    assert page.goto("/challenges/none/").status == 404
    assert_usable(page)


def test_the_keyboard_skips_to_the_content(demo_site, visit):
    page = visit(demo_site)
    page.goto(LIVE)
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("main :focus")).to_have_text("Challenges")


def test_an_oversized_file_is_refused_before_it_is_sent(demo_site, visit, tmp_path):
    page = visit(demo_site, "participant")
    page.goto(TASK)
    with (tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(257 * 2**20)
    page.locator("[type=file]").set_input_files(file.name)
    assert "256" in page.locator("[type=file]").evaluate("input => input.validationMessage")


def test_the_checks_find_a_bad_page(demo_site, browser):
    page = browser.new_page()
    watch = Watch(page, demo_site)
    page.set_content("<html lang=en><title>Bad</title><input><script>console.error('broken')</script>")
    with pytest.raises(AssertionError, match="label"):
        assert_usable(page)
    assert "broken" in watch.problems[0]
    page.close()


def test_orcid_and_a_second_factor_are_offered(start_site, visit):
    page = visit(start_site(ORCID_CLIENT_ID="client", ORCID_SECRET="secret"))
    page.goto("/accounts/login/")
    assert_usable(page)
    form = page.locator("form", has_text="Continue with ORCID")
    fields = {"csrfmiddlewaretoken": form.locator("input").input_value()}

    reply = page.request.post(form.get_attribute("action"), form=fields, max_redirects=0)

    assert reply.headers["location"].startswith("https://orcid.org/oauth/authorize?client_id=client")
    sign_up(page, "newcomer")
    page.goto("/accounts/2fa/totp/activate/")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("QR code")).to_be_visible()
    assert_usable(page)
    page.goto("/account/")
    page.get_by_role("link", name="Connect ORCID").click()
    expect(page.get_by_role("link", name="ORCID", exact=True)).to_be_visible()
    assert_usable(page)
