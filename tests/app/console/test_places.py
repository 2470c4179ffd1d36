"""A page belongs to its collection and its person, and Back returns to it as it was."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok


def test_no_other_collection_stands_in_for_a_page_s_own(console, orl):
    page, api = console.page, console.api
    ok(api.post("/v1/collections", name="door"))
    console.sign_in()
    console.work_in("door")
    console.open("People")
    console.work_in("default")
    page.go_back()
    console.is_on("Enrol")
    expect(page.locator("#collection :checked")).to_have_text("door")

    console.offer("person-1", orl(1, 1))
    expect(console.dialog).to_contain_text("As a new person in door")
    ok(api.delete("/v1/collections/door"))
    ok(api.post("/v1/collections", name="door"))
    console.press("Enrol", console.dialog)
    console.shows("This collection is gone")
    console.open("Enrol")
    console.shows("Choose the one to work in")
    assert console.stored() == console.stored("door") == []
    console.press("door")
    console.shows("add a person to door")


@pytest.mark.slow
def test_added_photos_follow_the_person_and_not_the_name(console, orl):
    page, api = console.page, console.api
    ok(api.post("/v1/collections", name="door"))
    person = console.enrolled(orl(1, 1), "person-1", collection="door")
    console.sign_in()
    page.goto(f"{api.url}/#/enrol/{person}")
    console.is_on("Enrol")
    expect(page.locator("#collection :checked")).to_have_text("door")
    ok(api.patch(f"/v1/subjects/{person}", name="renamed"))
    ok(api.post("/v1/subjects", name="person-1", collection="door"))
    console.offer(None, orl(1, 3))
    console.asks("Add to renamed?")
    console.press("Add 1 photo")
    console.shows("1 photo added")
    page.keyboard.press("Enter")
    console.shows("Add a photo first")
    expect(console.button("Undo")).to_be_visible()
    assert console.stored("door") == [("renamed", None, 2), ("person-1", None, 0)]

    ok(api.delete(f"/v1/subjects/{person}"))
    console.offer(None, orl(1, 5))
    expect(console.dialog).to_contain_text("No such person")
    assert console.stored("door") == [("person-1", None, 0)]


@pytest.mark.slow
def test_people_keeps_its_search_and_page_and_takes_few_requests(console, orl):
    page, api = console.page, console.api
    long_name = "García " + " ".join(f"name-{n}" for n in range(12))
    console.enrolled(orl(1, 1), long_name)
    for n in range(40):
        ok(api.post("/v1/subjects", name=f"García {n}"))
    console.enrolled(orl(9, 1), "person-9")
    page.set_viewport_size({"width": 360, "height": 700})
    console.sign_in()
    calls = console.calls()
    console.open("People")
    expect(page.locator(".crop canvas")).to_have_count(1)
    assert len(calls) == 3  # the status, the collections and the page

    page.get_by_label("Search by name or ID").fill("GARCIA")
    expect(page.get_by_role("listitem").first).to_contain_text("García 39")
    console.press("Next")
    expect(page.get_by_role("listitem")).to_have_count(17)
    page.wait_for_function("() => scrollY === 0")
    name = page.locator("strong", has_text=long_name)
    assert name.evaluate("(n) => n.scrollHeight <= n.clientHeight + 1 && n.clientWidth > 200")
    name.click()
    console.is_on(long_name)
    assert page.evaluate("() => scrollY") == 0

    page.go_back()
    console.is_on("People")
    expect(page.get_by_label("Search by name or ID")).to_have_value("GARCIA")
    console.shows("Page 2")
    expect(name).to_be_in_viewport()
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


@pytest.mark.slow
def test_sign_out_is_there_when_nothing_else_is(console):
    console.sign_in(console.api.new_key("enroll", rate_limit=1).key)
    console.shows("Too many requests")
    console.press("Sign out")
    console.is_on("Sign in")


@pytest.mark.slow
def test_status_tells_a_stopped_change_of_model_from_a_running_one(console):
    change = {"model": "next", "pipeline": "neural", "faces": 9, "done": 4, "stranded": 0}
    console.altering("status", lambda status: status | {"model_change": change})
    change["running"] = False
    console.sign_in()
    console.open("Status")
    console.shows("has stopped")
    expect(console.page.get_by_role("progressbar")).to_have_count(0)
    change["running"] = True
    console.press("Refresh")
    console.shows("Moving to the neural model")
