"""Unknown visitors are kept on request, and named or erased."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok

pytestmark = pytest.mark.slow


def test_a_visitor_is_checked_and_named_and_another_is_erased(console, door, orl):
    page, api = console.page, console.api
    console.enrolled(orl(1, 1), "person-1", collection=door)
    console.sign_in()
    console.work_in(door)
    console.open("Visitors")
    console.shows("Unknown visitors are not kept")
    console.open("Collections")
    console.press("Settings", page.get_by_role("region", name=door))
    page.get_by_label("Unknown visitors").select_option(label="Kept for 7 days")
    console.press("Save")
    expect(page.get_by_role("region", name=door)).to_contain_text("Kept for 7 days")

    console.seen(orl(9, 1), "gate", door)
    console.seen(orl(9, 1), "porch", door)
    console.seen(orl(5, 1), "cellar", door)
    console.open("Visitors")
    regular, other = (page.get_by_role("article").filter(has_text=at) for at in ("gate", "cellar"))
    console.press("Visits", regular)
    expect(console.dialog.locator("canvas")).to_have_count(2)
    console.press("Close")

    console.press("Name", regular)
    console.type("Name", "person-1")
    expect(console.dialog).to_contain_text("does not look like person-1")
    console.press("Cancel")
    console.press("Name", regular)
    console.type("Name", "person-9")
    console.press("Enrol", console.dialog)
    console.shows("person-9 is enrolled")
    assert console.stored(door) == [("person-1", None, 1), ("person-9", None, 1)]

    console.button("Erase", other).dblclick()
    page.keyboard.press("Enter")
    assert len(api.all_of("/v1/visitors", collection=door)) == 1
    console.press("Erase", console.dialog)
    console.shows("The visitor is erased")
    console.press("Refresh")
    console.shows("No unknown visitors")


def test_settings_warn_before_visitors_are_erased(console, door):
    page = console.page
    ok(console.api.patch(f"/v1/collections/{door}", visitor_days=14))
    console.sign_in()
    console.open("Collections")
    console.press("Settings", page.get_by_role("region", name=door))
    page.get_by_label("Unknown visitors").select_option(label="Kept for 1 day")
    expect(console.dialog).to_contain_text("Saving erases visits older than 1 day")
    page.get_by_label("Keep a crop").uncheck()
    expect(console.dialog).to_contain_text("Saving erases all unknown visitors")
    console.press("Save")
    expect(console.toast).to_contain_text("saved")
    assert ok(console.api.get(f"/v1/collections/{door}"))["visitor_days"] is None
