// A photo with its faces marked. Positions are shares of the photo, so they hold at any size.

import { h } from "../lib/dom.js";
import { whole } from "../lib/photo.js";
import { button } from "./controls.js";
import { dialog, footer } from "./dialogs.js";

const percent = (share) => `${100 * share}%`;

/** Each mark is { box, tone, title, detail, onclick }, and only `box` is needed. */
export function stage(photo, marks = []) {
  return h(
    marks.length > 3 ? "div.stage.crowded" : "div.stage",
    { style: { "--shape": photo.width / photo.height } },
    whole(photo),
    marks.map((mark) => marked(photo, mark)),
  );
}

function marked({ width, height }, { box, tone = "plain", title, detail, onclick }) {
  const style = {
    left: percent(box.x / width),
    top: percent(box.y / height),
    width: percent(box.width / width),
    height: percent(box.height / height),
    "--share": box.width / width,
  };
  const [above, below] = [box.y / height, 1 - (box.y + box.height) / height];
  const place = below > 0.13 ? "below" : above > 0.13 ? "above" : "inside";
  const side = (box.x + box.width / 2) / width > 0.65 ? "right" : "left";
  return h(
    `${onclick ? "button" : "div"}.mark.${tone}`,
    { style, onclick },
    title && h(`span.tag.${place}.${side}`, h("strong", title), detail && h("span", detail)),
  );
}

/** Asks which of a photo's faces is meant. Resolves to its index, or to null. */
export function chooseFace(photo, faces) {
  return dialog("Which face?", (done) => {
    const marks = faces
      .toSorted((a, b) => a.box.x - b.box.x)
      .map(({ box, index }, n) => ({ box, title: `Face ${n + 1}`, onclick: () => done(index) }));
    return h(
      "div.stack",
      h("p", "This photo shows several people. Select the one you mean."),
      stage(photo, marks),
      footer(button("Cancel", () => done())),
    );
  });
}
