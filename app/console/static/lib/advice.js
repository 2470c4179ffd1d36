// What went wrong and what to do, for someone who is looking at a page and not at HTTP.

import { sentence } from "./format.js";

// A title and, where the service's own detail speaks of routes or fields, words to replace it.
const ADVICE = {
  unreachable: ["kedface is not answering", "Check that it is running and that you are online."],
  unauthorized: [
    "This key is unknown or revoked",
    "Sign in with another. On the server, `kedface keys create --role admin` makes one.",
  ],
  forbidden: ["This key may not do that"],
  no_face: ["No face found", "Use a photo that shows the face from the front, well lit."],
  multiple_faces: ["Several faces", "Choose which one is meant, or crop the photo to one."],
  low_quality: ["This photo is too poor to enrol"],
  unsupported_image: [
    "This is not a photo",
    "Use JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF or PGM.",
  ],
  corrupt_image: ["This photo is damaged"],
  too_large: ["This photo is too large"],
  proxy_limit: ["This photo is too large", "A proxy refused it. Raise its limit on uploads."],
  subject_not_found: ["No such person", "Check the name and the collection. Letter case counts."],
  subject_has_no_faces: ["This person has no photo", "Enrol one first."],
  subject_exists: ["That name is taken", "Someone else in this collection has it. Choose another."],
  face_not_found: ["This photo is gone", "It has been deleted. Reload the page."],
  collection_not_found: ["This collection is gone", "It has been deleted. Reload the page."],
  collection_exists: ["That name is taken", "Another collection has it. Choose another."],
  last_admin_key: ["You would be locked out"],
  invalid_request: ["That cannot be used"],
  rate_limited: ["Too many requests"],
  overloaded: ["kedface is busy"],
  database_unavailable: ["The database is away"],
  camera: ["The camera is not available"],
};

export function advice(error) {
  const [title, instead] = ADVICE[error.code] ?? ["Something went wrong"];
  const detail = error.message.replace(/^(image|reference|subject|name): /, "");
  const trace = error.code === "internal_error" ? ` The request's id is ${error.requestId}.` : "";
  return { title, text: (instead ?? sentence(detail)) + trace };
}
