"""The console as a person uses it: by the words on the page."""

import base64

from playwright.sync_api import expect

_DROP = """(zone, encoded) => {
  const dataTransfer = new DataTransfer();
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  dataTransfer.items.add(new File([bytes], "dropped"));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


class Console:
    def __init__(self, page, api):
        self.page = page
        self.api = api
        self.dialog = page.get_by_role("dialog")

    def sign_in(self, key=None):
        self.type("API key", key or self.api.key)
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()

    def open(self, title):
        self.page.get_by_role("banner").get_by_role("link", name=title, exact=True).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(title)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def type(self, label, text):
        """Fills a field and submits its form."""
        field = self.page.get_by_label(label, exact=True)
        field.fill(text)
        field.press("Enter")

    def choose(self, photo, picker=0):
        file = {"name": "photo", "mimeType": "application/octet-stream", "buffer": photo}
        self.page.locator("input[type=file]").nth(picker).set_input_files(file)

    def drop(self, photo):
        self.page.locator(".picker").evaluate(_DROP, base64.b64encode(photo).decode())

    def shows(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text)

    def tab_to(self, name):
        for _ in range(30):
            self.page.keyboard.press("Tab")
            if self.page.evaluate("() => document.activeElement.innerText") == name:
                return
        raise AssertionError(f"The Tab key does not reach {name}")
