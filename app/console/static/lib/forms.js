// A form sends only what its user changed, so that it never undoes another person's change.

/**
 * `readers` has a function for each field, which reads its control. Gives a function that gives
 * the fields that differ from now, or null if none does.
 */
export function trackChanges(readers) {
  const read = () => Object.entries(readers).map(([name, reader]) => [name, reader()]);
  const before = Object.fromEntries(read());
  return () => {
    const changed = read().filter(([name, value]) => value !== before[name]);
    return changed.length ? Object.fromEntries(changed) : null;
  };
}

/** What is typed in a text input, or null if it is blank. */
export const typed = (input) => input.value.trim() || null;
