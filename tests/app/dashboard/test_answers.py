"""Kinds and bounds, suspects, rankings, totals, updates, draws and horizons."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.dashboard.steps import as_file, choose, fit_table, listed, press, sales
from tests.support.browser import Chart
from tests.support.programs import wait_for


def download(page, **fields):
    press(page, "Download")
    for name, value in fields.items():
        page.locator(f"[name={name}]").fill(value)
    with page.expect_download() as table:
        press(page, "Download the filled table")
    return table.value.path().read_text().splitlines()


def test_a_kind_and_a_bound_are_set_before_a_run_and_shown_after_it(page, site):
    choose(page, sales())
    page.get_by_text("Kinds and bounds").click()
    page.get_by_label("Kind of shop B").select_option("positive")
    page.get_by_label("Highest shop B").fill("20")
    press(page, "Fill the gaps")
    page.get_by_text("Verdict by quantity").click()
    expect(page.get_by_role("row", name="shop B")).to_contain_text("positiveup to 20")
    given = site.job(listed(site)[0]["id"])["parameters"]
    assert given == {"kinds": {"shop B": "positive"}, "bounds": {"shop B": [None, 20]}}


def test_suspects_rankings_and_totals_are_those_of_the_api(page, site):
    random = np.random.default_rng(0)
    values = np.outer(10 + np.sin(np.arange(120) / 5), [1, 1.1, 1.2, 1.3]) + random.normal(0, 0.05, (120, 4))
    values[50, 2] *= 10
    cells = np.where(random.random(values.shape) < 0.1, "", values.round(2).astype(str))
    cells[50, 2] = values[50, 2].round(2)
    days = np.datetime64("2025-01-01") + np.arange(120)
    job = fit_table(
        site, [["day", *"abcd"], *([day, *own] for day, own in zip(days, cells, strict=True))], {}
    )
    page.goto(job["links"]["dashboard"] + "?cell=0,0")
    page.get_by_text("Suspects, rankings and totals").click()
    panel = page.locator(".questions")
    panel.get_by_role("button", name="2025-02-20 · c").click()
    fibre = Chart(page, "c, along day")
    wait_for(lambda: fibre.read("plot.data.at(-1).y[50]") == float(cells[50, 2]))
    suspects = site.http.get(job["links"]["suspects"]).json()
    marked = fibre.read("plot.data.at(-1).y.flatMap((y, at) => y === null ? [] : at)")
    assert marked == sorted(day for day, column in suspects["indices"] if column == 2)

    page.get_by_label("Question").select_option("Highest gaps")
    top = site.http.post(job["links"]["top"], json={"fixed": {"column": "c"}}).json()
    expect(panel.get_by_role("button")).to_have_text([" · ".join(labels) for labels in top["labels"]])

    page.get_by_label("Question").select_option("Total on screen")
    expect(panel).to_contain_text("from 2025-01-01 to 2025-04-30")
    (total,) = site.http.post(job["links"]["total"], json={"index": ":,2"}).json()["values"]
    assert float(panel.get_by_role("cell").first.inner_text().replace(",", "")) == pytest.approx(
        total, rel=1e-3
    )


def test_a_file_is_added_to_a_job_which_then_gives_a_draw_and_a_horizon(page, site):
    choose(page, sales(noise=0.5))
    press(page, "Fill the gaps")
    plain = download(page)
    assert download(page, draw="1") != plain
    assert download(page, horizon="3")[-1].startswith("2025-02-12,")
    with page.expect_file_chooser() as chooser:
        press(page, "Add data")
    chooser.value.set_files(as_file(sales(days=range(40, 43))))
    press(page, "Add, and fit again")
    expect(page.get_by_label("Can I trust it?")).to_be_visible()
    update, first = listed(site)
    assert (update["updates"], update["shape"], first["shape"]) == (first["id"], [43, 6], [40, 6])


def test_the_preview_marks_a_category(page):
    choose(
        page,
        "size,other,band\n" + "".join(f"{n / 7},{n % 5 / 3},{['hi', 'lo', ''][n % 3]}\n" for n in range(60)),
    )
    expect(page.get_by_role("columnheader", name="band")).to_contain_text("category")
