"""A click does one thing, to the job that it was meant for."""

from playwright.sync_api import expect

from tests.app.dashboard.steps import choose, listed, press, row, sales, upload
from tests.support.programs import wait_for
from tests.support.servers import slow, small_job


def slow_double_click(page, button, between):
    button.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        between()


def test_a_double_click_cancels_one_job_though_the_next_moves_under_it(page, site):
    for name in ("running", "next", "meant"):
        site.submit(slow() | {"name": name})
    page.goto("/?status=queued")
    expect(page.get_by_label("Pages")).to_contain_text("of 2")
    meant = row(page, "meant")
    slow_double_click(page, meant.get_by_label("Cancel"), lambda: expect(meant).to_have_count(0))
    page.reload()
    assert [job["status"] for job in listed(site)] == ["cancelled", "queued", "running"]


def test_delete_names_its_jobs_and_spares_those_that_the_filter_hides(page, site):
    for name in ("kept", "old one", "old two"):
        site.run(small_job() | {"name": name})
    expect(page.get_by_label("Pages")).to_contain_text("of 3")
    page.get_by_label("Select all on this page").check()
    page.get_by_label("Filter by name").fill("old")
    expect(page.get_by_label("Pages")).to_contain_text("of 2")
    page.locator(".toolbar").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(["old two", "old one"])
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No job matches")).to_be_visible()
    assert [job["name"] for job in listed(site)] == ["kept"]


def test_a_retry_after_a_lost_reply_makes_no_second_job(page, site):
    page.expected.append("net::ERR_")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    choose(page, sales())
    page.route("**/v1/jobs", lose_the_reply, times=1)
    press(page, "Fill the gaps")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    page.get_by_role("button", name="Fill the gaps").dblclick()
    expect(page.get_by_label("Can I trust it?")).to_be_visible()
    assert len(listed(site)) == 1


def test_an_old_upload_is_reached_and_deleted_with_its_jobs(page, site):
    first = upload(site, sales(), filename="first.csv")
    job_id = site.submit({"dataset": first, "name": "uses it"})
    spared = site.submit(small_job())
    for number in range(20):
        upload(site, sales(), filename=f"{number}.csv")
    page.goto(f"/?name={job_id}")
    expect(row(page, "uses it")).to_be_visible()
    page.goto("/new")
    page.get_by_text("Earlier uploads").click()
    page.get_by_label("Older").click()
    page.get_by_role("row", name="first.csv").get_by_label("Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("uses it")
    press(page, "Delete it and 1 job")
    wait_for(lambda: len(listed(site, "datasets")) == 20)
    assert [job["id"] for job in listed(site)] == [spared]


def test_nothing_is_off_the_edge_of_a_small_screen(phone, site):
    site.run({"dataset": upload(site, sales(), filename="a long name " * 9 + ".csv"), "name": "n" * 200})
    overflow = (
        "Math.max(...[...document.querySelectorAll('.scroller')].map(e => e.scrollWidth - e.clientWidth))"
    )
    phone.goto("/new")
    phone.get_by_text("Earlier uploads").tap()
    assert phone.evaluate(overflow) == 0
    phone.goto("/")
    expect(phone.get_by_label("Run again")).to_be_visible()
    for width in (700, 900, 1024, 1200):
        phone.set_viewport_size({"width": width, "height": 800})
        assert phone.evaluate(overflow) == 0, width
