"""The list of jobs, and the comparison."""

from playwright.sync_api import expect

from tests.app.dashboard.steps import row
from tests.support.browser import Chart
from tests.support.programs import wait_for
from tests.support.servers import slow, small_job


def test_the_list_is_live_paged_and_filtered(page, site):
    site.submit(slow() | {"name": "blocker"})
    expect(row(page, "blocker")).to_contain_text("Running")
    for number in range(30):
        site.submit(small_job() | {"name": f"job {number}"})
    pages = page.get_by_label("Pages")
    expect(pages).to_contain_text("25 of 31")
    pages.get_by_label("Older").click()
    expect(pages).to_contain_text("31 of 31")
    page.get_by_label("Filter by name").fill("JOB 2")
    expect(pages).to_contain_text("11 of 11")
    page.reload()
    expect(pages).to_contain_text("11 of 11")
    page.get_by_label("Filter by status").select_option("Running")
    expect(page.get_by_text("No job matches")).to_be_visible()


def test_a_job_is_cancelled_and_deleted_by_keyboard_while_the_list_refreshes(page, site):
    site.wait_until_fitting(site.submit(slow() | {"name": "endless"}))
    expect(row(page, "endless")).to_contain_text("Running")
    row(page, "endless").get_by_label("Cancel").focus()
    site.submit(small_job() | {"name": "newer"})
    expect(row(page, "newer")).to_contain_text("Queued")
    page.keyboard.press("Enter")
    expect(row(page, "endless")).to_contain_text("Cancelled")
    row(page, "endless").get_by_label("Delete").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Delete").press("Enter")
    expect(row(page, "endless")).to_have_count(0)
    assert [job["name"] for job in site.http.get("/v1/jobs").json()["jobs"]] == ["newer"]


def test_a_job_is_run_again_with_other_parameters_and_the_two_are_overlaid(page, site):
    first = site.run(small_job() | {"name": "first"})
    row(page, "first").get_by_label("Run again").click()
    expect(page.locator("[name=rank]")).to_have_value("2")
    page.locator("[name=max_iterations]").fill("5")
    page.get_by_role("dialog").get_by_label("Name").fill("second")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_label("Can I trust it?")).to_be_visible()
    second = site.job(site.http.get("/v1/jobs").json()["jobs"][0]["id"])
    assert second["parameters"] == first["parameters"] | {"max_iterations": 5}

    page.get_by_role("link", name="Jobs").click()
    page.get_by_label("Select all on this page").check()
    page.get_by_role("button", name="Compare").click()
    overlay, lengths = Chart(page, "Training error"), [job["report"]["iterations"] for job in (second, first)]
    wait_for(lambda: overlay.read("plot.data.map(line => line.x.at(-1))") == lengths)
    expect(overlay.figure.locator(".legend li")).to_have_text(["second", "first"])

    page.go_back()
    page.get_by_label("Select all on this page").check()
    page.locator(".toolbar").get_by_role("button", name="Delete").click()
    page.get_by_role("dialog", name="Delete 2 jobs?").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Drop a file here")).to_be_visible()
