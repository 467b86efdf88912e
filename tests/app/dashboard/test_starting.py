"""From the printed link to a filled table."""

import csv
import io

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.dashboard.steps import choose, press, sales
from tests.support.browser import Chart
from tests.support.programs import wait_for


def test_the_printed_link_signs_in_and_leaves_no_token_in_the_address(page, site):
    expect(page.get_by_role("heading", name="Fill the gaps in your data")).to_be_visible()
    assert page.url == site.url + "/"
    assert page.evaluate("document.cookie") == ""


def test_a_stranger_is_asked_for_the_token(page, site):
    page.expected.append("401")
    page.context.clear_cookies()
    page.get_by_label("Token").fill(site.token)  # the page finds out by itself
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Run an example")).to_be_visible()


def test_a_dropped_file_comes_back_filled(page):
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "sales.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    page.get_by_text("Drop a file here").wait_for()
    page.evaluate(drop, sales())
    expect(page.get_by_label("How the file was read")).to_contain_text("40 \N{MULTIPLICATION SIGN} 6")
    press(page, "Fill the gaps")
    expect(page.get_by_label("Can I trust it?")).to_contain_text("The fit is")
    press(page, "Download")
    with page.expect_download() as factors:
        page.get_by_role("link", name="Factors").click()
    assert "U" in np.load(factors.value.path())
    with page.expect_download() as table:
        press(page, "Download the filled table")
    assert table.value.suggested_filename == "sales-filled.csv"
    _, *rows = csv.reader(io.StringIO(table.value.path().read_text()))
    truth = np.outer(np.arange(40) % 9 + 2, np.arange(1, 7))
    assert np.array([row[1:] for row in rows], float) == pytest.approx(truth, abs=1)


def test_an_ambiguous_file_is_settled_with_one_click(page):
    page.expected.append("422")
    choose(page, sales(gap=-9999))
    press(page, "Use missing=-9999")
    expect(page.get_by_label("How the file was read")).to_contain_text("Gaps35")


def test_a_reading_is_corrected_before_it_runs_and_no_upload_is_left_behind(page, site):
    choose(page, sales())
    page.get_by_label("Role of shop F").select_option("Ignore")
    press(page, "Fill the gaps")
    expect(page.get_by_role("alert")).to_contain_text("Read it again first")
    press(page, "Read with these roles")
    expect(page.get_by_label("How the file was read")).to_contain_text("40 \N{MULTIPLICATION SIGN} 5")
    page.get_by_role("link", name="Jobs").click()
    wait_for(lambda: site.http.get("/v1/datasets").json()["total"] == 0)


def test_parameters_come_from_the_schema_and_a_bad_one_is_pointed_out(page, site):
    page.expected.append("422")
    choose(page, sales())
    page.locator("summary", has_text="Parameters").click()
    names = page.locator(".run .fields [name]").evaluate_all("fields => fields.map(field => field.name)")
    schema = site.http.get("/openapi.json").json()["components"]["schemas"]["Parameters"]
    assert names == [name for name in schema["properties"] if name != "features"]
    page.locator("[name=method]").select_option("soft-impute")
    page.locator("[name=bounds]").fill("0,")
    page.locator("[name=holdout]").fill(".9")
    press(page, "Fill the gaps")
    expect(page.locator("[name=holdout]")).to_have_attribute("aria-invalid", "true")
    reason = page.locator(".field", has=page.locator("[name=holdout]")).get_by_role("alert")
    expect(reason).to_contain_text("0.5")
    expect(reason).to_be_in_viewport()
    page.locator("[name=holdout]").fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Can I trust it?")).to_contain_text("untested")
    expect(page.get_by_label("The cell's value")).to_contain_text("Filled")
    given = site.job(page.url.split("?")[0].rpartition("/")[2])["parameters"]
    assert given == {"method": "soft-impute", "bounds": [0, None], "holdout": 0}


def test_an_earlier_upload_is_run_and_is_deleted_once_no_job_uses_it(page, site):
    page.expected.append("404")  # The job is deleted while its page may still be fetching its charts.
    site.http.post("/v1/datasets?filename=sales.csv", content=sales()).raise_for_status()
    page.goto("/new")
    page.get_by_text("Earlier uploads").click()
    press(page, "Run")
    expect(page.get_by_label("Can I trust it?")).to_be_visible()
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.get_by_role("heading", name="Fill the gaps in your data").wait_for()
    page.get_by_role("link", name="New job").click()
    page.get_by_text("Earlier uploads").click()
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Earlier uploads")).to_be_hidden()
    assert site.http.get("/v1/datasets").json()["total"] == 0


def test_one_click_runs_the_example(page, site):
    press(page, "Run an example")
    expect(page.get_by_role("heading", name="City air quality")).to_be_visible()
    assert Chart(page, "Ratio").read("plot.data[0].y.length") > 0
    (job,) = site.http.get("/v1/jobs").json()["jobs"]
    assert job["shape"] == [504, 24, 3]
    assert job["dataset"] is not None
