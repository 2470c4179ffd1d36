// Work that goes on for as long as a page is shown.

const RETRY_SECONDS = 2;
// Asking again does not help after these.
const FINAL = ["unauthorized", "forbidden", "collection_not_found", "invalid_request"];

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

/** Runs `step` again and again until `signal` aborts or a problem is final. */
export async function repeat(signal, step, onProblem) {
  while (!signal.aborted) {
    try {
      await step();
    } catch (error) {
      if (signal.aborted) return;
      onProblem(error);
      if (FINAL.includes(error.code)) return;
      await sleep(error.retryAfter || RETRY_SECONDS);
    }
  }
}
