"""Signing in and out."""

import re

from playwright.sync_api import expect

from tests.app.dashboard.steps import choose, press, sales
from tests.support.servers import small_job


def test_a_shared_link_keeps_its_query_through_signing_in(page, site):
    page.expected.append("401")
    job = site.run(small_job())
    press(page, "Sign out")
    page.get_by_label("Token").wait_for()
    page.goto(job["links"]["dashboard"] + '?cell=3,4,5&"><b>=<b>')
    expect(page.locator("b")).to_have_count(0)
    for token in ("wrong", site.token):
        with page.expect_navigation():
            page.get_by_label("Token").fill(token)
            press(page, "Sign in")
    expect(page.get_by_label("axis_2", exact=True)).to_have_value("5")
    expect(page).not_to_have_url(re.compile("token"))


def test_an_upload_after_the_sign_in_has_lapsed_asks_for_the_token(page):
    page.expected.append("401")
    page.goto("/new")
    page.wait_for_load_state("networkidle")
    page.context.clear_cookies()
    choose(page, sales())
    expect(page.get_by_label("Token")).to_be_visible()
