"""A figure on screen is the answer to what is on screen."""

import re
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.app.dashboard.steps import fit_table, look_up, row
from tests.support.browser import Chart
from tests.support.programs import wait_for
from tests.support.servers import planted, slow, small_job


def readings(times):
    return [
        ["time", "a", "b"],
        *([time, 100.5 + n, "" if n % 7 == 3 else 200 + n] for n, time in enumerate(times)),
    ]


def hours(first, count, spelling="%Y-%m-%dT%H:%M"):
    return [f"{datetime.fromisoformat(first) + timedelta(hours=hour):{spelling}}" for hour in range(count)]


def test_a_value_goes_when_its_labels_do_and_returns_with_the_server(page, site):
    page.expected.append("net::ERR_")
    job = site.run(small_job())
    page.goto(job["links"]["dashboard"] + "?cell=3,4,0")
    figure = page.locator(".answer .figure")
    expect(figure).to_be_visible()
    page.route("**/v1/**", lambda route: route.abort())
    look_up(page, "axis_0", "7")
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    expect(figure).to_be_hidden()
    page.unroute("**/v1/**")
    value = site.http.get(job["links"]["entry"], params={"index": "7,4,0"}).json()["value"]
    assert float(figure.inner_text()) == pytest.approx(value, rel=5e-3)


def test_a_typed_time_is_on_the_labels_clock_and_a_near_miss_is_not_taken(page, site):
    job = fit_table(site, readings(hours("2024-10-26", 20, "%Y-%m-%dT%H:%M:%S+02:00")))
    page.goto(job["links"]["dashboard"] + "?cell=0,0")
    answer = page.get_by_label("The cell's value")
    look_up(page, "time", "2024-10-26T12:00 ")
    expect(answer).to_have_text("112.5Observed")
    look_up(page, "time", "T05")
    expect(page.get_by_text("There is no “T05”. Did you mean “2024-10-26T05:00:00+02:00”?")).to_be_visible()
    expect(answer).to_be_empty()


@pytest.mark.parametrize(
    ("times", "kind"),
    [
        (hours("2024-01-01", 30), "date"),
        (hours("2024-01-01", 15) + hours("2024-05-01", 15), "category"),
        ([f"2024-01-01T00:00:00.{100 * n:06}" for n in range(30)], "category"),
    ],
)
def test_no_reading_is_painted_over_other_times(page, site, times, kind):
    page.goto(fit_table(site, readings(times))["links"]["dashboard"])
    plane = Chart(page, "By column and time")
    assert plane.read("[plot.layout.xaxis.type, new Set(plot.data[0].x).size]") == [kind, 30]


def test_the_tiles_say_where_the_curves_end_and_how_large_a_cp_model_is(page, site):
    job = site.run(planted(method="cp", rank=3, max_iterations=20))
    page.goto(job["links"]["dashboard"])
    tiles = page.get_by_label("Convergence")
    count = len(site.http.get(job["links"]["self"] + "/components/0").json()["components"])
    expect(tiles).to_contain_text(f"{count} components")
    shown = tiles.locator(".tiles > div", has_text="Training error").locator(".figure").inner_text()
    assert float(shown) == pytest.approx(Chart(page, "Error").read("plot.data[0].y.at(-1)"), rel=5e-3)


def test_a_cancelled_job_shows_no_holdout_error(page, site):
    job_id = site.submit(slow() | {"name": "stopped"})
    wait_for(lambda: (site.job(job_id)["progress"] or {}).get("holdout_rmse"))
    site.http.post(f"/v1/jobs/{job_id}/cancel")
    expect(row(page, "stopped")).to_contain_text("Cancelled")
    expect(row(page, "stopped").locator(".error")).to_have_text("\N{EN DASH}")
    page.get_by_role("link", name="stopped").click()
    Chart(page, "Ratio").read("null")
    expect(page.locator(".tiles > div", has_text="Training error")).not_to_contain_text("holdout")


def test_zooming_out_and_narrowing_the_window_keep_the_cell(page, site):
    job = site.run(planted((300, 10), 1500, method="block-tt", rank=2, max_iterations=20))
    page.goto(job["links"]["dashboard"] + "?cell=200,4")
    plane = Chart(page, "By axis_1 and axis_0")
    plane.zoom(0.1, 0.3)
    expect(reset := plane.figure.get_by_role("button", name="Reset zoom")).to_be_visible()
    page.mouse.move(*plane.point(0.5, 0.15), steps=2)
    page.wait_for_timeout(400)
    page.mouse.dblclick(*plane.point(0.5, 0.15))
    expect(reset).to_be_hidden()
    page.wait_for_timeout(600)  # a click would have been taken by now
    page.get_by_label("Width of the window on axis_0").select_option("50")
    expect(page).to_have_url(re.compile("cell=200,4&across=0,175,50"))


def test_long_labels_show_what_tells_them_apart(page, site):
    names = [f"North-western district, meter {letter}" for letter in "ABC"]
    job = fit_table(
        site, [["n", *names], *([n, n + 1, n + 2, "" if n == 4 else n + 3] for n in range(30))], axes="n"
    )
    page.goto(job["links"]["dashboard"])
    ticks = Chart(page, "By column and n").read(
        "[...plot.querySelectorAll('.ytick')].map(tick => tick.textContent)"
    )
    assert sorted(ticks) == ["…A", "…B", "…C"]
