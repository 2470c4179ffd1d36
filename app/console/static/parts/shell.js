// The frame around every page: navigation, the collection in use, and signing out.

import { h, reloadPage } from "../lib/dom.js";
import { chooseCollection, currentCollection, session, signOut } from "../lib/session.js";
import { button, field, select } from "./controls.js";
import { icon } from "./icons.js";

export const brand = () =>
  h("div.brand", h("img", { src: "console/logo.svg", alt: "" }), h("span", "kedface"));

export function shell(pages, current, body) {
  const main = h("main", { tabIndex: -1 }, body);
  const links = (manages) =>
    pages.filter((page) => Boolean(page.manages) === manages).map((page) => link(page, current));
  const leave = () => {
    signOut();
    history.replaceState(null, "", location.pathname);
    reloadPage();
  };
  return h(
    "div.shell",
    button("Skip to the page", () => main.focus(), { kind: "skip" }),
    h(
      "header.sidebar",
      brand(),
      session.collections.length > 0 && collectionChoice(),
      h("nav.work", { ariaLabel: "Faces" }, links(false)),
      h("nav.manage", { ariaLabel: "Service" }, links(true)),
      h("button.item.leave", { onclick: leave }, icon("leave"), h("span", "Sign out")),
    ),
    main,
  );
}

function link(page, current) {
  const notice = page.path === "status" && session.status.notice;
  return h(
    "a.item",
    {
      href: `#/${page.path}`,
      ariaCurrent: page === current ? "page" : undefined,
      onclick({ currentTarget }) {
        if (currentTarget.hash === location.hash) reloadPage();
      },
    },
    icon(page.path),
    h("span", page.title),
    notice && h("i.dot", { role: "img", ariaLabel: "needs attention" }),
  );
}

function collectionChoice() {
  const options = session.collections.map(({ name }) => [name, name]);
  const onchange = ({ target }) => {
    chooseCollection(target.value);
    history.replaceState(null, "", location.hash.split("/", 2).join("/")); // leaves a person's page
    reloadPage();
  };
  return field(
    "Collection",
    select(options, { id: "collection", value: currentCollection().name, onchange }),
  );
}
