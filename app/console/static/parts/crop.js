// The picture of an enrolled face. An outline stands in where the collection keeps none.

import { fill, h } from "../lib/dom.js";
import { decodeCrop } from "../lib/photo.js";
import { icon } from "./icons.js";

/** `image` is what the API gives for `images=true`. */
export function crop(image) {
  const frame = h("div.crop", icon("person"));
  const damaged = () => (frame.title = "The picture is damaged.");
  if (image) decodeCrop(image).then((canvas) => fill(frame, canvas), damaged);
  return frame;
}

/** Pictures side by side. Each side is [heading, pictures, caption], or left out if false. */
export const sideBySide = (...sides) =>
  h(
    "div.sides",
    sides
      .filter(Boolean)
      .map(([heading, pictures, ...caption]) =>
        h(
          "figure",
          heading && h("span.overline", heading),
          h("div.pictures", pictures),
          h("figcaption", caption),
        ),
      ),
  );
