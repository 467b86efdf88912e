"""What a user does on the dashboard, and the files that they bring."""

import csv
import io

import numpy as np

SCRIPT = "<img src=x onerror=alert(1)>"
QUICK = {"method": "block-tt", "rank": 2, "max_iterations": 20}


def sales(gap="", days=range(40), noise=0):
    """Some days of six shops, with every seventh cell missing."""
    rows = [["day", *(f"shop {shop}" for shop in "ABCDEF")]]
    random = np.random.default_rng(0)
    for day in days:
        values = (day % 9 + 2) * np.arange(1, 7) + (noise and random.normal(0, noise, 6).round(2))
        cells = (gap if (6 * day + shop) % 7 == 0 else value for shop, value in enumerate(values))
        rows.append([str(np.datetime64("2025-01-01") + day), *cells])
    return as_csv(rows)


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_file(text):
    return {"name": "sales.csv", "mimeType": "text/csv", "buffer": text.encode()}


def choose(page, text):
    page.locator("input[type=file]").set_input_files(as_file(text))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def look_up(page, axis, label):
    page.get_by_label(axis, exact=True).fill(label)
    page.keyboard.press("Enter")


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def upload(site, text, **options):
    dataset = site.http.post("/v1/datasets", content=text, params=options)
    assert dataset.is_success, dataset.text
    return dataset.json()["id"]


def fit_table(site, rows, parameters=QUICK, **options):
    return site.run(
        {"dataset": upload(site, as_csv(rows), **options), "name": SCRIPT, "parameters": parameters}
    )


def listed(site, kind="jobs"):
    return site.http.get(f"/v1/{kind}").json()[kind]
