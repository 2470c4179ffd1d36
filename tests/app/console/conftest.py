"""One browser and one server for all of the console's tests. Each test gets a tab of its own."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.console.driver import Console
from tests.support.api import ok
from tests.support.listening import listening
from tests.support.processes import needed

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser(portrait, tmp_path_factory):
    """Chromium, whose webcam shows the portrait."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser")  # the first is the lightest
    program = needed(next(filter(None, map(shutil.which, names)), None), "Chromium")
    (film := tmp_path_factory.mktemp("camera") / "portrait.mjpeg").write_bytes(portrait)
    camera = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
    ]
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*camera, *quiet, "--disable-gpu"]
        )


@pytest.fixture(scope="package")
def shared_api(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("console")) as api:
        yield api


@pytest.fixture
def emptied(shared_api):
    """The shared server's API, with no people, no further collection and no further key."""
    api = shared_api
    for collection in ok(api.get("/v1/collections"))["items"]:
        if collection["name"] != "default":
            ok(api.delete(f"/v1/collections/{collection['name']}"))
    for subject in api.all_of("/v1/subjects"):
        ok(api.delete(f"/v1/subjects/{subject['id']}"))
    own = ok(api.get("/v1/status"))["key"]["id"]
    for key in ok(api.get("/v1/keys"))["items"]:
        if key["id"] != own:
            ok(api.delete(f"/v1/keys/{key['id']}"))
    return api


@pytest.fixture
def console(browser, emptied):
    """The sign-in page. A script's error, a breach of the policy or a stray request fails it."""
    url = emptied.url
    with browser.new_context(reduced_motion="reduce") as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda call: call.url.startswith(url) or faults.append(call.url))
        page.goto(url)
        yield Console(page, emptied)
        assert faults == []


@pytest.fixture
def door(emptied):
    """The name of a collection of the test's own, whose sightings no later test sees."""
    return ok(emptied.post("/v1/collections", name="door"))["name"]
