// Ways of telling: a callout in the page, an empty state, a passing toast, a form's error.

import { advice } from "../lib/advice.js";
import { fill, h, theirs } from "../lib/dom.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

/** A paragraph whose `commands` are set as code. */
const prose = (text) =>
  h(
    "p",
    text.split("`").map((part, odd) => (odd % 2 ? h("code", part) : part)),
  );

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
  if (!error.code) reportError(error); // a fault of the console's own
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

export function toast(...content) {
  const note = h("div.toast", icon("good"), h("span", content));
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), 5000);
}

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
      fill(trouble, failure(error));
    }
    form.ariaBusy = "false";
  };
  return form;
}
