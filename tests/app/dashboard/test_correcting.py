"""From a file that is refused or misread to one that is read right."""

from playwright.sync_api import expect

from tests.app.dashboard.steps import as_csv, choose, press, sales


def reading(page):
    return page.get_by_label("How the file was read")


def test_a_file_that_was_corrected_on_disk_is_chosen_again(page, tmp_path):
    page.expected += ["422", "net::ERR_"]
    (path := tmp_path / "sales.csv").write_text(sales(gap=-9999))
    page.locator("input[type=file]").set_input_files(path)
    page.get_by_text("One thing to settle").wait_for()
    path.write_text(sales())
    press(page, "Read again")
    expect(page.get_by_text("changed on disk")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        press(page, "Choose it again")
    chooser.value.set_files(path)
    expect(reading(page)).to_contain_text("Gaps35")


def test_a_dropped_folder_is_called_one(page, tmp_path):
    page.get_by_text("Drop a file here").wait_for()
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": data})
    expect(page.get_by_role("alert")).to_contain_text("It is a folder")


def test_two_codes_are_settled_at_once_and_a_wrong_answer_leaves_the_buttons(page):
    page.expected.append("422")
    choose(page, sales(gap=-9999).replace("-9999", "-999", 12))
    both = page.get_by_role("button", name="Use missing=-9999,-999", exact=True)
    expect(both).to_be_visible()
    page.locator("[name=encoding]").fill("no such thing")
    press(page, "Read again")
    expect(page.get_by_text("no such thing")).to_be_visible()
    page.locator("[name=encoding]").fill("")
    both.click()
    expect(reading(page)).to_contain_text("Gaps35")


def test_ignoring_one_column_of_a_very_wide_table_keeps_all_the_others(page):
    cells = ([f"2025-01-{day + 1:02}", *(day * n % 17 + 0.5 for n in range(260))] for day in range(12))
    choose(page, as_csv([["day", *(f"s{n}" for n in range(260))], *cells]))
    for left, name in ((259, "s7"), (258, "s9")):
        page.get_by_label(f"Role of {name}", exact=True).select_option("Ignore")
        press(page, "Read with these roles")
        expect(reading(page)).to_contain_text(f"12 \N{MULTIPLICATION SIGN} {left}")


def test_the_only_label_column_can_be_given_another_role(page):
    choose(page, sales())
    page.get_by_label("Role of day").select_option("Ignore")
    press(page, "Read with these roles")
    expect(reading(page)).to_contain_text("Each row is a record")
    expect(page.get_by_label("Role of day")).to_have_value("ignored")
