"""A finished job's page: the verdict, the explorer and the components."""

import io
import json
import os
import re
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.dashboard.steps import QUICK, SCRIPT, fit_table, look_up
from tests.support.browser import Chart
from tests.support.manual import run_shell
from tests.support.programs import wait_for
from tests.support.servers import planted, small_job

MARKUP = '<a href="/x">&lt;</a>'


def test_the_verdict_shows_the_report(page, site):
    job = site.run(small_job())
    report = job["report"]
    page.goto(job["links"]["dashboard"])
    expect(page.get_by_label("Can I trust it?")).to_contain_text(report["summary"])
    assert (
        Chart(page, "Predicted against actual").read("plot.data[1].y")
        == report["holdout"]["sample"]["predicted"]
    )
    assert Chart(page, "Singular values").read("plot.data[0].y") == report["singular_values"]
    covered = [point["covered"] for point in report["holdout"]["calibration"]]
    assert Chart(page, "Interval coverage").read("plot.data[1].y") == covered
    assert Chart(page, "Ratio").read("plot.data.at(-1).y.at(-1)") == job["progress"]["tolerance"]


def test_the_plane_the_fibre_and_the_code_show_what_the_api_answers(page, site):
    job = site.run(small_job())
    page.goto(job["links"]["dashboard"] + "?cell=3,4,0")
    look_up(page, "axis_2", "5")
    answer = site.http.get(job["links"]["slice"], params={"index": ":,:,5", "level": 0.9}).json()
    values, observed = np.array(answer["values"]), np.array(answer["observed"])
    plane = Chart(page, "axis_2 = 5, by axis_1 and axis_0")
    wait_for(lambda: plane.read("plot.data[1].z") == values.T.tolist())
    assert plane.read("plot.data[0].z") == np.where(observed, values, None).T.tolist()

    plane.zoom(6 / 12, 9 / 12)
    expect(plane.figure.get_by_role("button", name="Reset zoom")).to_be_visible()
    zoomed = plane.read("plot.layout.xaxis2.range")
    assert zoomed == pytest.approx([5.5, 8.5], abs=0.1)
    fibre = Chart(page, "axis_1 = 2 · axis_2 = 5, along axis_0")
    plane.click(0.5, 2.5 / 10, until=fibre.figure)
    wait_for(lambda: fibre.read("plot.data[2].y") == values[:, 2].tolist())
    assert fibre.read("plot.data[1].y") == np.where(observed, values, answer["upper"])[:, 2].tolist()
    wait_for(lambda: plane.read("plot.layout.shapes[0].yanchor") == "#2")
    assert plane.read("plot.layout.xaxis2.range") == zoomed
    page.reload()
    expect(page.get_by_label("axis_0", exact=True)).to_have_value("7")
    assert float(page.locator(".answer .figure").inner_text()) == pytest.approx(values[7, 2], rel=5e-3)

    def run_copied(runner):
        page.get_by_role("button", name="Copy").click()
        code = page.evaluate("navigator.clipboard.readText()")
        return run_shell(
            runner.replace("CODE", code), site.env | {"PATH": os.defpath, "no_proxy": "127.0.0.1"}
        )

    page.get_by_text("Get this with curl or Python").click()
    assert json.loads(run_copied("CODE"))["values"] == values.tolist()
    page.get_by_label("Language").select_option("Python")
    page.get_by_label("What to fetch").select_option("fibre")
    printed = run_copied(f"'{sys.executable}' - <<'END'\nCODE\nEND")
    assert np.array(printed.strip("[]\n").split(), float) == pytest.approx(values[:, 2])

    page.get_by_label("Swap the axes").click()
    page.get_by_label("Denoise").check()
    denoised = site.http.get(job["links"]["slice"], params={"index": ":,:,5", "denoise": True}).json()[
        "values"
    ]
    plane = Chart(page, "axis_2 = 5, by axis_0 and axis_1")
    wait_for(lambda: plane.read("plot.data[1].z") == denoised)
    assert plane.read("plot.data[0].z") == np.where(observed, values, None).tolist()


def test_a_category_shows_its_level_and_each_quantity_its_verdict_and_rival(page, site):
    rows = [[n / 7, n % 5 / 3 if n % 4 else "", "high" if n > 30 else "low"] for n in range(60)]
    job = fit_table(site, [["size", "other", "band"], *rows], layout="wide")
    page.goto(job["links"]["dashboard"])
    look_up(page, "column", "band")
    expect(page.get_by_label("The cell's value")).to_have_text("lowObserved")
    page.get_by_text("Verdict by quantity").click()
    scores = job["report"]["holdout"]["quantities"][0]
    verdict = job["report"]["quantities"][scores["index"]]["verdict"]
    expect(page.get_by_role("row", name=scores["name"])).to_contain_text(
        re.compile(f"{verdict.title()}.*{scores['rival']}")
    )


def test_a_huge_axis_is_fetched_a_window_at_a_time(page, site):
    job = site.run(planted((30, 40), 600, **QUICK) | {"shape": [50_000, 40]})
    asked = []
    page.on("request", lambda sent: asked.extend(re.findall(r"/slice\?index=(\d+):(\d+)", sent.url)))
    page.goto(job["links"]["dashboard"])
    plane = Chart(page, "By axis_1 and axis_0")
    assert plane.read("plot.data[1].x[0]") == 0
    page.get_by_label("Later axis_0").click()
    wait_for(lambda: plane.read("plot.data[1].x[0]") == 250)
    look_up(page, "axis_0", "49999")
    wait_for(lambda: plane.read("plot.data[1].x.at(-1)") == 49_999)
    assert {int(stop) - int(start) for start, stop in asked} == {250}
    look_up(page, "axis_0", "50000")
    expect(page.get_by_text("There is no “50000”.")).to_be_visible()


def test_markup_in_names_and_labels_stays_text(page, site):
    shops, goods = [MARKUP, "<b>x</b>", "constructor", "%{x}$"], [SCRIPT, "a1", "a", "b", "c"]
    rows = [[good, shop, (1 + i) * (1 + j)] for i, shop in enumerate(shops) for j, good in enumerate(goods)]
    job = fit_table(
        site, [["good", "<i>shop</i>", "sold"], *rows[:-1]], axes="<i>shop</i>,good", value="sold"
    )
    expect(page.get_by_role("link", name=SCRIPT)).to_be_visible()
    page.goto(job["links"]["dashboard"])
    expect(page.get_by_role("heading", name=SCRIPT)).to_be_visible()
    look_up(page, "<i>shop</i>", MARKUP)
    look_up(page, "good", "a")
    expect(page.get_by_label("The cell's value")).to_have_text("3Observed")
    expect(page.get_by_role("heading", name="a, along <i>shop</i>")).to_be_visible()

    page.get_by_label("Swap the axes").click()
    expect(page.get_by_role("heading", name=f"{MARKUP}, along good")).to_be_visible()
    plane = Chart(page, "By <i>shop</i> and good")
    ticks = plane.read("[...plot.querySelectorAll('.ytick')].map(tick => tick.textContent)")
    assert sorted(ticks) == sorted([MARKUP[:19] + "…", *shops[1:]])
    labels = site.http.get(job["links"]["self"] + "/labels", params={"axis": 0}).json()["labels"]
    page.mouse.move(*plane.point(0.1, (labels.index(MARKUP) + 0.5) / 4))
    expect(page.get_by_role("tooltip")).to_contain_text(f"{MARKUP} · {SCRIPT}")
    expect(page.locator("main img, main i, main a, .tooltip img, .tooltip a")).to_have_count(0)


@pytest.mark.parametrize("method", ["cp", "tucker"])
def test_each_axis_has_a_chart_of_its_components(page, site, method):
    job = site.run(planted((20, 10, 8), 800, method=method, rank=2, max_iterations=20))
    factors = np.load(io.BytesIO(site.http.get(job["links"]["factors"]).content))
    page.goto(job["links"]["dashboard"])
    for axis in range(3):
        drawn = Chart(page, f"axis_{axis}").read("plot.data.map(line => line.y)")
        assert drawn == factors[f"factor_{axis}"].T.tolist()


def test_a_phone_never_scrolls_sideways_and_the_theme_can_be_changed(phone, site):
    job = site.run(small_job() | {"name": "n" * 200})
    phone.get_by_role("link", name="nnn").tap()
    chart = Chart(phone, "Singular values")
    dark = chart.read("plot.layout.font.color")
    expect(phone.locator(".answer .figure")).to_be_visible()
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    phone.get_by_label("Switch between light and dark").tap()
    wait_for(lambda: chart.read("plot.layout.font.color") != dark)
    phone.goto("/")
    expect(phone.get_by_role("link", name=job["name"])).to_be_visible()
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    assert phone.evaluate("getComputedStyle(document.documentElement).colorScheme") == "light"
