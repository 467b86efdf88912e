"""Several jobs side by side."""

import numpy as np
from playwright.sync_api import expect

from tests.app.dashboard.steps import as_csv, row, upload
from tests.support.browser import Chart
from tests.support.servers import slow, small_job


def compare(page, *ids):
    page.goto("/compare?" + "&".join(f"job={each}" for each in ids))


def test_only_jobs_with_the_same_test_are_ranked(page, site):
    random = np.random.default_rng(0)
    values = np.outer(5 + np.sin(np.arange(200) / 9), [1, 2, 3, 4]) + random.normal(0, 0.05, (200, 4))
    kept = np.flatnonzero(random.random(200) < 0.8)  # whole rows are missing
    rows = [[np.datetime64("2025-01-01") + day, *values[day].round(3)] for day in kept]
    dataset = upload(site, as_csv([["day", *"abcd"], *rows]))
    good, bad = (
        site.run({"dataset": dataset, "name": method, "parameters": {"method": method}})
        for method in ("auto", "soft-impute")
    )
    assert good["holdout_rmse"] < bad["holdout_rmse"]
    compare(page, bad["id"], good["id"])
    expect(row(page, "auto")).to_contain_text("Best")
    expect(page.get_by_text("Best", exact=True)).to_have_count(1)
    expect(page.get_by_text("These jobs differ")).to_be_hidden()

    other = site.run(
        {"job": bad["id"], "name": "less held", "parameters": {"method": "soft-impute", "holdout": 0.3}}
    )
    compare(page, good["id"], other["id"])
    expect(page.get_by_text("These jobs differ")).to_be_visible()
    expect(page.get_by_text("Best", exact=True)).to_have_count(0)


def test_twins_are_told_apart_and_a_deleted_job_is_left_out(page, site):
    page.expected.append("404")
    *twins, gone = (site.run(small_job() | {"name": "twin"})["id"] for _ in range(3))
    site.http.delete(f"/v1/jobs/{gone}")
    compare(page, gone, *twins)
    expect(page.get_by_text("Left out: 1 job")).to_be_visible()
    (chart := Chart(page, "Ratio")).read("null")
    expect(chart.figure.locator(".legend li")).to_have_text([f"twin ({each[:8]})" for each in twins])


def test_jobs_that_wait_for_a_stream_still_show_their_status(page, site):
    ids = [site.submit(slow() | {"name": f"job {number}"}) for number in range(6)]
    site.wait_until_fitting(ids[0])
    compare(page, *ids)
    expect(row(page, "job 5")).to_contain_text("Queued")
    site.http.post(f"/v1/jobs/{ids[5]}/cancel")
    expect(row(page, "job 5")).to_contain_text("Cancelled")
