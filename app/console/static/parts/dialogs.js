// Modal dialogs. The browser's own element traps the focus, and closes on Escape.

import { fill, h } from "../lib/dom.js";
import { write } from "../lib/writes.js";
import { button, submitButton } from "./controls.js";
import { actionForm } from "./notices.js";

/**
 * Opens a dialog, which `show(title, content)` fills, once or step by step. `closed` resolves to
 * the value passed to `close`, or to null if the user dismisses it or leaves the page.
 * A `lasting` dialog shows what cannot be seen again, so only `close` ends it.
 */
export function openDialog({ lasting = false } = {}) {
  const { promise: closed, resolve } = Promise.withResolvers();
  const box = h(lasting ? "dialog.lasting" : "dialog");
  const close = (value = null) => {
    resolve(value);
    box.close();
    box.remove();
  };
  box.onclose = () => (lasting && box.isConnected ? box.showModal() : close());
  document.body.append(box);
  box.showModal();

  function show(title, ...content) {
    const heading = h("h2", { tabIndex: -1 }, title);
    fill(box, heading, content).ariaLabel = heading.textContent;
    // Never a button, which the next Enter would press before the question has been read.
    (box.querySelector("input:is([type=text], [type=search])") ?? heading).focus();
  }

  return { box, show, close, closed };
}

/** A dialog of one step, with what `build(close)` gives. */
export function dialog(title, build, options) {
  const { show, close, closed } = openDialog(options);
  show(title, build(close));
  return closed;
}

/** Asks before a change, and stays open until `action` has made it. */
export function ask({ title, content, verb, danger = false, action }) {
  return dialog(title, (close) =>
    actionForm(
      async () => close(await write(action)),
      content,
      footer(cancelButton(close), submitButton(verb, danger ? "danger" : "primary")),
    ),
  );
}

export const cancelButton = (close) => button("Cancel", () => close());

export const footer = (...buttons) => h("div.actions.end", buttons);
