// A change that has been sent cannot be called back. So while one is under way every control is
// disabled, and a move to another page waits for its answer.

const CONTROLS = ":is(button, input, select):enabled";
const PRESSED = "a, button, .choice";

let underWay = null;

export const isWriting = () => underWay !== null;

/** Resolves once no change is under way. */
export const written = () => underWay;

/** Runs `action`, which changes what the service holds. Calls may be nested. */
export async function write(action) {
  if (underWay) return action();
  const { promise, resolve } = Promise.withResolvers();
  const [focused, controls] = [document.activeElement, document.querySelectorAll(CONTROLS)];
  const lock = (locked) => {
    underWay = locked ? promise : null;
    document.body.classList.toggle("writing", locked);
    for (const control of controls) control.disabled = locked;
  };
  lock(true);
  try {
    return await action();
  } finally {
    lock(false);
    focused?.focus({ preventScroll: true });
    resolve();
  }
}

/** Drops the input that a user does not mean: the rest of a double click, and a held Enter. */
export function guardInput() {
  const drop = (type, unmeant) => {
    const listener = (event) => {
      if (!unmeant(event)) return;
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener(type, listener, { capture: true });
  };
  drop("click", ({ target, detail }) => target.closest(PRESSED) && (detail > 1 || underWay));
  drop("keydown", ({ key, repeat }) => (key === "Enter" ? repeat : key === "Escape" && underWay));
  drop("cancel", () => underWay); // a phone's own Back, on a dialog
  drop("beforeunload", () => underWay);
}
