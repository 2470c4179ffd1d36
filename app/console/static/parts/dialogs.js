// Modal dialogs. The browser's own element traps the focus, and closes on Escape.

import { h } from "../lib/dom.js";
import { button, submitButton } from "./controls.js";
import { actionForm } from "./notices.js";

/** Shows what `build(done)` gives. Resolves to the value passed to `done`, or null if dismissed. */
export function dialog(title, build) {
  return new Promise((resolve) => {
    const heading = h("h2", title);
    const box = h("dialog", { ariaLabel: heading.textContent }, heading);
    const done = (value = null) => {
      resolve(value);
      box.close();
    };
    box.onclose = () => {
      resolve(null);
      box.remove();
    };
    box.append(build(done));
    document.body.append(box);
    box.showModal();
  });
}

/** A form that stays open until `action` succeeds, and resolves to its result. */
export function ask({ title, content, verb, danger = false, action }) {
  return dialog(title, (done) =>
    actionForm(
      async () => done((await action()) ?? true),
      content,
      footer(
        button("Cancel", () => done()),
        submitButton(verb, danger ? "danger" : "primary"),
      ),
    ),
  );
}

export const footer = (...buttons) => h("div.actions.end", buttons);
