// Signs in, then shows the page that the address names.

import { api } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { address, remember, remembered, rememberScroll } from "./lib/place.js";
import { can, chooseCollection, findCollection, refresh, session, signOut } from "./lib/session.js";
import { guardInput, written } from "./lib/writes.js";
import { PAGES } from "./pages.js";
import { failure, showStrayFailures } from "./parts/notices.js";
import { acceptStrayPhotos } from "./parts/picker.js";
import { collectionGone, shell, signOutButton } from "./parts/shell.js";
import { signIn } from "./views/sign-in.js";

const app = document.getElementById("app");
let leaving;
let shownPage;

/** Gives the `title` and `content` to show and, once signed in, the `page` and its `collection`. */
async function build(left) {
  if (!session.key) return { title: "Sign in", content: signIn(show) };
  try {
    await refresh();
  } catch (error) {
    if (left.aborted) return {}; // it may be about a key that has been replaced since
    if (error.code !== "unauthorized") return { title: "Unavailable", content: unavailable(error) };
    signOut();
    return { title: "Sign in", content: signIn(show, error) };
  }
  const pages = PAGES.filter((page) => [page.needs].flat().some(can));
  const { path, id } = address();
  const at = (wanted) => pages.find((page) => page.path === wanted);
  let collection = findCollection(remembered().collection);
  const home = at(collection?.face_count ? "identify" : "enrol") ?? at("attendance") ?? pages[0];
  const page = at(path) ?? home;
  let body;
  try {
    if (id && page.path === path && page.ofPerson) {
      const person = await api.get(`subjects/${encodeURIComponent(id)}`);
      collection = session.collections.find(({ name }) => name === person.collection);
      body = await page.ofPerson({ collection, person });
    } else if (collection || page.manages) {
      body = await page.view({ collection, left });
    } else {
      body = [h("h1", page.title), collectionGone()];
    }
  } catch (error) {
    body = [h("h1", page.title), failure(error, show)];
  }
  return { title: page.title, content: shell(pages, page, collection, body), page, collection };
}

function unavailable(error) {
  const card = h("div.card.stack", h("h1", "kedface"), failure(error, show), signOutButton());
  return h("main.doorway", card);
}

async function show() {
  const focused = document.activeElement?.id;
  // What is still on the screen belongs to the last address, and must take no more input.
  const passing = () => document.querySelectorAll("dialog:not(.lasting)");
  for (const part of [...app.querySelectorAll("main"), ...passing()]) part.inert = true;
  leaving?.abort();
  leaving = new AbortController();
  const left = leaving.signal;
  await written();
  const { title, content, page, collection } = await build(left);
  if (left.aborted) return;
  for (const dialog of passing()) dialog.close();
  app.replaceChildren(content);
  document.title = `${title} · kedface`;
  if (page) settle(page, collection);
  const heading = Object.assign(app.querySelector("h1"), { tabIndex: -1 });
  const kept = focused === "collection" && document.getElementById(focused);
  (kept || app.querySelector(".doorway input") || heading).focus({ preventScroll: true });
  scrollTo(0, remembered().scroll ?? 0);
}

/** Ties this entry of the history to its page and collection, and notes the page before it. */
function settle(page, collection) {
  if (address().path !== page.path) history.replaceState(null, "", `#/${page.path}`);
  if (!remembered().collection) remember({ from: shownPage?.path });
  shownPage = page;
  if (!collection) return;
  remember({ collection: collection.id });
  chooseCollection(collection.id);
}

history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => target.closest("a") && rememberScroll());
addEventListener("popstate", show);
addEventListener("reload-page", show);
guardInput();
acceptStrayPhotos();
showStrayFailures();
show();
