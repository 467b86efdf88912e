"""A job's page, with a report that another version wrote."""

from playwright.sync_api import expect

from tests.support.servers import small_job


def test_a_report_that_lacks_fields_still_shows_the_rest(page, site):
    job = site.run(small_job())
    lacking = dict.fromkeys(("warnings", "iterations", "stop_reason", "singular_values", "fold", "members"))
    holdout = job["report"]["holdout"] | dict.fromkeys(("quantities", "sample", "calibration"))
    stored = job | {"report": job["report"] | lacking | {"holdout": holdout}}
    page.route(f"**/v1/jobs/{job['id']}", lambda route: route.fulfill(json=stored))
    page.goto(job["links"]["dashboard"])
    expect(page.get_by_text(job["report"]["summary"])).to_be_visible()
    expect(page.get_by_text("\N{EN DASH} iterations, ended")).to_be_visible()
