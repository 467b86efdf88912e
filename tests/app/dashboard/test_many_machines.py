"""Two owners on PostgreSQL, Celery, S3 and two API processes, behind a proxy with TLS."""

import pytest
from playwright.sync_api import expect

from tests.app.dashboard.steps import choose, press, row, sales
from tests.support.backends import Proxy, Redis
from tests.support.programs import PATIENCE
from tests.support.servers import Server, Worker, faulty, slow

TOKENS = {"ada": "a" * 32, "bob": "b" * 32}


@pytest.fixture
def deployment(tmp_path, postgres, s3):
    with Redis(tmp_path) as redis:
        shared = {"database_url": postgres.new_database(), "broker_url": redis.url, **s3.new_storage()}
        with (
            faulty(Server, tmp_path / "one", tokens=TOKENS, **shared) as one,
            faulty(Server, tmp_path / "two", tokens=TOKENS, **shared) as two,
            faulty(Worker, tmp_path / "worker", **shared),
            Proxy(tmp_path, [one, two]) as proxy,
        ):
            yield proxy, one


def test_two_owners_sign_in_upload_watch_filter_cancel_and_download(browser, deployment):
    proxy, api = deployment

    def signed_in(owner):
        page = browser.new_context(base_url=proxy.url, ignore_https_errors=True).new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.goto("/")
        page.get_by_label("Token").fill(TOKENS[owner])
        press(page, "Sign in")
        expect(page.get_by_role("banner")).to_contain_text(owner)
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        return page

    ada, bob = map(signed_in, TOKENS)
    api.submit(slow() | {"name": "endless"})  # as Ada
    expect(row(ada, "endless")).to_contain_text("Running")
    choose(bob, sales())
    press(bob, "Fill the gaps")
    expect(bob.get_by_text("Waiting for a free worker")).to_be_visible()
    ada.get_by_label("Filter by status").select_option("Queued")
    expect(ada.get_by_text("No job matches")).to_be_visible()
    ada.get_by_label("Filter by status").select_option("Running")
    row(ada, "endless").get_by_label("Cancel").click()

    press(bob, "Download")
    with bob.expect_download() as table:
        press(bob, "Download the filled table")
    lines = table.value.path().read_text().splitlines()
    assert len(lines) == 41
    assert all(cell for line in lines for cell in line.split(","))
    ada.goto(bob.url)
    expect(ada.get_by_text("There is no such job.")).to_be_visible()
    assert proxy.servers_used() == 2
    for page in (ada, bob):
        page.context.close()
