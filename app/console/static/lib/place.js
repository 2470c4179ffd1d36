// Where the user is. The address names the page, and its entry in the browser's history keeps the
// rest: the page's collection, its search and how far it was scrolled. Back returns to all of it.

/** "#/people/ID" gives { path: "people", id: "ID" }. */
export function address() {
  const [path, id] = location.hash.slice(2).split("/");
  return { path, id };
}

export const remembered = () => history.state ?? {};
export const remember = (values) => history.replaceState({ ...history.state, ...values }, "");
export const rememberScroll = () => remember({ scroll: scrollY });

/** Builds the current page again from the service's state. */
export function reloadPage() {
  rememberScroll();
  dispatchEvent(new Event("reload-page"));
}

/** Opens a page afresh, in place of the current entry of the history. */
export function replacePage(path, state = null) {
  history.replaceState(state, "", `#/${path}`);
  dispatchEvent(new Event("reload-page"));
}

/** Whether the user has moved on from the page or dialog that holds this element. */
export const isLeft = (element) => !element.isConnected || element.closest("[inert]") !== null;
