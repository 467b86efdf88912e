import pytest
from playwright.sync_api import expect

from tests.support.browser import WIDE, chromium
from tests.support.programs import PATIENCE
from tests.support.servers import Server, faulty

expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory):
    with faulty(Server, tmp_path_factory.mktemp("dashboard") / "api") as server:
        yield server


@pytest.fixture
def site(shared_site):
    """A server with no jobs and no data sets."""
    yield shared_site
    for kind in ("jobs", "datasets"):
        while items := shared_site.http.get(f"/v1/{kind}").json()[kind]:
            for item in items:
                shared_site.http.delete(f"/v1/{kind}/{item['id']}")


@pytest.fixture(scope="module")
def browser():
    """Not for the session, because Playwright keeps an event loop running in the main thread."""
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def desktop(browser, shared_site):
    """Shared among tests, so that Plotly comes from the cache."""
    permissions = ["clipboard-read", "clipboard-write"]
    return browser.new_context(
        base_url=shared_site.url, viewport=WIDE, permissions=permissions, reduced_motion="reduce"
    )


@pytest.fixture
def page(desktop, site):
    yield from watched_page(desktop, site)


@pytest.fixture
def phone(browser, site):
    screen = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    with browser.new_context(base_url=site.url, is_mobile=True, has_touch=True, **screen) as context:
        yield from watched_page(context, site)


def watched_page(context, site):
    """Signed in. The test fails on a request to another host, and on any console error outside `page.expected`."""
    errors, addresses = [], []
    with context.new_page() as page:
        page.set_default_timeout(1000 * PATIENCE)
        page.expected = []
        page.on(
            "console", lambda message: message.type in ("error", "warning") and errors.append(message.text)
        )
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda sent: addresses.append(sent.url))
        page.goto(site.dashboard_link)
        yield page
    assert [error for error in errors if not any(text in error for text in page.expected)] == []
    assert [url for url in addresses if not url.startswith((site.url, "data:", "blob:"))] == []
