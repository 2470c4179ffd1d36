// The picture of an enrolled face. An outline stands in until it comes, or if none is kept.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { storedCrop } from "../lib/photo.js";
import { icon } from "./icons.js";

/** `face` may be a promise. */
export function crop(face) {
  const frame = h("div.crop", icon("person"));
  Promise.resolve(face)
    .then(storedCrop)
    .then((canvas) => canvas && fill(frame, canvas))
    .catch(() => (frame.title = "The picture could not be loaded."));
  return frame;
}

export const firstCrop = (subjectId) =>
  crop(api.get("faces", { subject_id: subjectId, limit: 1 }).then((page) => page.items[0]));
