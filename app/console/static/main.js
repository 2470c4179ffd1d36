// Signs in, then shows the page that the address names.

import { h } from "./lib/dom.js";
import { can, currentCollection, refresh, session, signOut } from "./lib/session.js";
import { failure } from "./parts/notices.js";
import { acceptStrayPhotos } from "./parts/picker.js";
import { shell } from "./parts/shell.js";
import { collections } from "./views/collections.js";
import { compare } from "./views/compare.js";
import { enrol } from "./views/enrol.js";
import { identify } from "./views/identify.js";
import { keys } from "./views/keys.js";
import { people } from "./views/people.js";
import { person } from "./views/person.js";
import { signIn } from "./views/sign-in.js";
import { status } from "./views/status.js";

const PAGES = [
  { path: "identify", title: "Identify", needs: "match", view: identify },
  { path: "enrol", title: "Enrol", needs: "enroll", view: enrol },
  { path: "compare", title: "Compare", needs: "match", view: compare },
  { path: "people", title: "People", needs: "enroll", view: (id) => (id ? person(id) : people()) },
  { path: "collections", title: "Collections", needs: "admin", view: collections, manages: true },
  { path: "keys", title: "Keys", needs: "everything", view: keys, manages: true },
  { path: "status", title: "Status", needs: "nothing", view: status, manages: true },
];

const app = document.getElementById("app");
let latest;

async function build() {
  if (!session.key) return { title: "Sign in", content: signIn(show) };
  try {
    await refresh();
  } catch (error) {
    if (error.code !== "unauthorized") return { title: "Unavailable", content: unavailable(error) };
    signOut();
    return { title: "Sign in", content: signIn(show, error) };
  }
  const pages = PAGES.filter((page) => can(page.needs));
  const [path, id] = location.hash.slice(2).split("/");
  const first = currentCollection()?.face_count ? "identify" : "enrol";
  const at = (wanted) => pages.find((page) => page.path === wanted);
  const page = at(path) ?? at(first) ?? pages[0];
  if (page.path !== path) history.replaceState(null, "", `#/${page.path}`);
  let body;
  try {
    body = await page.view(id);
  } catch (error) {
    body = [h("h1", page.title), failure(error, show)];
  }
  return { title: page.title, content: shell(pages, page, body) };
}

function unavailable(error) {
  return h("main.doorway", h("div.card.stack", h("h1", "kedface"), failure(error, show)));
}

async function show() {
  const turn = (latest = Symbol());
  const focused = document.activeElement?.id;
  const { title, content } = await build();
  if (turn !== latest) return;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  app.replaceChildren(content);
  document.title = `${title} · kedface`;
  const heading = Object.assign(app.querySelector("h1"), { tabIndex: -1 });
  const kept = focused === "collection" && document.getElementById(focused);
  (kept || app.querySelector(".doorway input") || heading).focus();
}

addEventListener("hashchange", show);
addEventListener("reload-page", show);
acceptStrayPhotos();
show();
