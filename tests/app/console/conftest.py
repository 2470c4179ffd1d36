import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.console.driver import Console
from tests.support.listening import live  # noqa: F401
from tests.support.processes import needed

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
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
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*camera, "--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def console(browser, live):  # noqa: F811
    """The sign-in page. A script's error, a breach of the policy or a stray request fails it."""
    with browser.new_context(reduced_motion="reduce") as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda call: call.url.startswith(live.url) or faults.append(call.url))
        page.goto(live.url)
        yield Console(page, live)
        assert faults == []
