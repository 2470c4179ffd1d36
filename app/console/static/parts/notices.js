// Ways of telling: a callout in the page, an empty state, a toast, a form's error.

import { advice } from "../lib/advice.js";
import { fill, h, theirs } from "../lib/dom.js";
import { isLeft } from "../lib/place.js";
import { button, iconButton } from "./controls.js";
import { icon } from "./icons.js";

const TOAST_MS = 5000;

/** A paragraph of elements, or of our own text, whose `commands` are set as code. */
function prose(text) {
  if (typeof text !== "string") return h("p", text);
  return h(
    "p",
    text.split("`").map((part, n) => (n % 2 ? h("code", part) : part)),
  );
}

/** `tone` is "good", "bad", "warning" or "info". */
export function callout(tone, title, text, ...actions) {
  return h(
    `div.callout.${tone}`,
    { role: tone === "bad" ? "alert" : undefined },
    icon(tone),
    h("div", h("strong", title), text && prose(text), h("div.actions", actions)),
  );
}

/** `about` names the photo at fault, where there are several. */
export function failure(error, retry, about) {
  if (typeof error.code !== "string") reportError(error); // a fault of the console's own
  const { title, text } = advice(error);
  return callout(
    "bad",
    [about && [theirs(about), ": "], title],
    text,
    retry && button("Try again", retry),
  );
}

export const empty = (symbol, title, text, ...actions) =>
  h("div.empty", icon(symbol), h("h2", title), prose(text), h("div.actions", actions));

/** Shows callouts above every page, until they are dismissed or others take their place. */
export function float(...callouts) {
  const dismiss = iconButton("close", "Dismiss", () => note.remove());
  const note = h("div.toast", h("div.stack", callouts), dismiss);
  fill(document.getElementById("toasts"), note);
  return note;
}

export const dismissToasts = () => fill(document.getElementById("toasts"));

/** Says in passing that something is done. */
export function toast(...content) {
  const note = float(callout("good", content));
  setTimeout(() => note.remove(), TOAST_MS);
}

/** Puts the outcome of a change in `host`, or above the next page if the user has moved on. */
export const report = (host, ...callouts) =>
  isLeft(host) ? float(callouts) : fill(host, callouts).scrollIntoView({ block: "nearest" });

/** A form that runs `action` once at a time, and shows a failure above its last part. */
export function actionForm(action, ...content) {
  const trouble = h("div");
  const form = h("form.stack", content.slice(0, -1), trouble, content.at(-1));
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    fill(trouble);
    try {
      await action();
    } catch (error) {
      report(trouble, failure(error));
    }
    form.ariaBusy = "false";
  };
  return form;
}

/** A problem that no form shows, such as that of a button's action, is never lost. */
export function showStrayFailures() {
  addEventListener("unhandledrejection", (event) => {
    event.preventDefault();
    float(failure(event.reason));
  });
}
