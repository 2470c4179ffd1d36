// The frame around every page: navigation, the collection in use, and signing out.

import { h } from "../lib/dom.js";
import { address, remembered, replacePage } from "../lib/place.js";
import { session, signOut } from "../lib/session.js";
import { button, field, select } from "./controls.js";
import { icon } from "./icons.js";
import { dismissToasts, empty } from "./notices.js";

// A phone's bar holds this many items. Where there are more, the last place goes to "More".
const BAR_PLACES = 5;

export const brand = () =>
  h("div.brand", h("img", { src: "console/logo.svg", alt: "" }), h("span", "kedface"));

export function shell(pages, current, collection, body) {
  const main = h("main", { tabIndex: -1 }, body);
  return h(
    "div.shell",
    button("Skip to the page", () => main.focus(), { kind: "skip" }),
    h(
      "header.sidebar",
      brand(),
      session.collections.length > 0 && collectionChoice(collection),
      navigation(pages, current),
      signOutButton(),
    ),
    main,
  );
}

export function signOutButton() {
  const onclick = () => {
    signOut();
    dismissToasts();
    replacePage("");
  };
  return h("button.item.leave", { onclick }, icon("leave"), h("span", "Sign out"));
}

function navigation(pages, current) {
  const links = pages.map((page) => link(page, current));
  const folded = links.length > BAR_PLACES ? links.slice(BAR_PLACES - 1) : [];
  for (const item of folded) item.classList.add("folded");
  const more = h(
    "button.item.more",
    { ariaExpanded: "false", onclick: () => (more.ariaExpanded = more.ariaExpanded === "false") },
    icon("more"),
    h("span", "More"),
    attention(),
  );
  return h("nav", { ariaLabel: "Pages" }, links, folded.length > 0 && more);
}

const attention = () =>
  session.status.notice && h("i.dot", { role: "img", ariaLabel: "needs attention" });

function link(page, current) {
  return h(
    page.manages ? "a.item.manages" : "a.item",
    {
      href: `#/${page.path}`,
      ariaCurrent: page === current ? "page" : undefined,
      onclick(event) {
        if (event.currentTarget.hash !== location.hash) return;
        event.preventDefault();
        replacePage(page.path, { collection: remembered().collection });
      },
    },
    icon(page.path),
    h("span", page.title),
    page.path === "status" && attention(),
  );
}

/** Stays on the same kind of page, and leaves behind its person and its search. */
const switchTo = (id) => replacePage(address().path, { collection: id });

function collectionChoice(collection) {
  const options = session.collections.map(({ id, name }) => [id, name]);
  const choice = select(options, {
    id: "collection",
    value: collection?.id,
    onchange: () => switchTo(Number(choice.value)),
  });
  if (!collection) {
    choice.prepend(h("option", { value: "", disabled: true }, "Choose one"));
    choice.value = "";
  }
  return field("Collection", choice);
}

export const collectionGone = () =>
  empty(
    "collections",
    "This collection is gone",
    "It has been deleted, or your key does not reach it. Choose the one to work in.",
    session.collections.map(({ id, name }) => button(name, () => switchTo(id))),
  );
