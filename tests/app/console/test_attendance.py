"""Who came and who did not, for a key that may only read."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_present_absent_a_range_and_the_download(console, door, orl):
    page = console.page
    console.enrolled(orl(1, 1), "García", external_id="007", collection=door)
    console.enrolled(orl(5, 1), "person-5", collection=door)
    console.sign_in()
    console.open("Keys")
    console.press("New key")
    page.get_by_label("Role").select_option("report")
    console.dialog.get_by_label(door).check()
    console.type("Name", "payroll")
    secret = page.get_by_label("Key", exact=True).input_value()
    console.press("Done")
    console.press("Sign out")

    console.sign_in(secret)
    console.is_on("Attendance")
    links = page.get_by_role("banner").get_by_role("link")
    expect(links).to_have_text(["Live", "Attendance", "Status"])
    console.shows("Nobody was seen")
    console.seen(orl(1, 3), "gate", door)
    console.press("Refresh")
    names = page.locator("[data-head=Name]")
    expect(names).to_have_text(["García"])
    expect(page.locator("[data-head=ID]")).to_have_text(["007"])
    page.get_by_label("Camera").fill("cellar")
    console.shows("Nobody was seen")
    page.get_by_label("Camera").fill("")
    page.get_by_label("Absent").check()
    expect(names).to_have_text(["person-5"])

    day, until = page.get_by_label("Day", exact=True), page.get_by_label("Until")
    today = date.fromisoformat(day.input_value())
    until.fill(str(today - timedelta(days=1)))
    console.shows("The last day is before the first")
    until.fill(str(today))
    day.fill(str(today - timedelta(days=6)))
    with page.expect_download() as download:
        console.press("Download CSV")
    sheet = download.value.path().read_text(encoding="utf-8-sig")
    assert ("person-5" in sheet, "García" in sheet) == (True, False)
    assert str(today - timedelta(days=6)) in download.value.suggested_filename

    console.open("Status")
    page.go_back()
    expect(page.get_by_label("Absent")).to_be_checked()
    expect(until).to_have_value(str(today))
    expect(names).to_have_text(["person-5"])
