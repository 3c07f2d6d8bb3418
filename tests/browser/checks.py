"""What must hold on every page, and the steps that many tests share."""

from axe_playwright_python.sync_playwright import Axe

from harness.factories import PASSWORD


class Watch:
    """Collects a page's console errors, and blocks and collects its requests to other sites."""

    def __init__(self, page, site):
        self.problems = []
        self._refusals = set()
        page.route(lambda url: not url.startswith(f"{site.url}/"), self._block)
        page.on("response", self._note_refusal)
        page.on("console", self._note_error)
        page.on("pageerror", lambda error: self.problems.append(f"script error: {error}"))

    def _block(self, route):
        self.problems.append(f"outside request: {route.request.url}")
        route.abort()

    def _note_refusal(self, response):
        if response.request.is_navigation_request() and 400 <= response.status < 500:
            self._refusals.add(response.url)

    def _note_error(self, message):
        # Chromium logs the status of a page such as "Not found" as an error.
        refusal = message.location["url"] in self._refusals and "status of 4" in message.text
        if message.type == "error" and not refusal:
            self.problems.append(f"console error: {message.text} ({message.location['url']})")


def assert_usable(page):
    """No serious axe-core finding, and no sideways scrolling."""
    page.wait_for_load_state()
    findings = [
        f"{finding['id']}: {node['html'][:200]}"
        for finding in Axe().run(page).response["violations"]
        if finding["impact"] in ("serious", "critical")
        for node in finding["nodes"]
    ]
    assert not findings, f"{page.url}: {findings}"
    overflow = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
    assert overflow <= 0, f"{page.url} is {overflow} px wider than the window"


def sign_in(page, username, password):
    page.goto("/accounts/login/")
    page.fill("[name=login]", username)
    page.fill("[name=password]", password)
    page.locator("main").get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def sign_up(page, username, password=PASSWORD):
    page.goto("/accounts/signup/")
    page.fill("[name=username]", username)
    page.fill("[name=email]", f"{username}@example.org")
    page.fill("[name=password1]", password)
    page.locator("main").get_by_role("button", name="Sign up").click()
    page.wait_for_url(lambda url: "/signup/" not in url)
