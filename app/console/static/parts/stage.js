// A photo with its faces marked. Positions are shares of the photo, so they hold at any size.

import { h } from "../lib/dom.js";
import { whole } from "../lib/photo.js";

const percent = (share) => `${100 * share}%`;

/** Each mark is { box, tone, title, detail, onclick }, and only `box` is needed. */
export function stage(photo, marks = [], ...extras) {
  const element = h(
    "div.stage",
    { style: { "--shape": photo.width / photo.height } },
    whole(photo),
    marks.map((mark, index) => marked(photo, mark, index + 1)),
    extras,
  );
  if (marks.length > 1) new ResizeObserver(() => fitTags(element)).observe(element);
  return element;
}

/** Tags say as much as they can without hiding a face or each other. Pointing shows it all. */
function fitTags(element) {
  const all = [...element.querySelectorAll(".tag")];
  const boxes = all.map((tag) => tag.parentElement.getBoundingClientRect());
  let cramped = all;
  for (const shows of ["all", "title", "number"]) {
    for (const tag of cramped) tag.dataset.shows = shows;
    const tags = all.map((tag) => tag.getBoundingClientRect());
    const hides = (n, m) => n !== m && (overlap(tags[n], tags[m]) || overlap(tags[n], boxes[m]));
    const dwarfs = (n) => shows === "all" && tags[n].height > 0.7 * boxes[n].height;
    cramped = all.filter((_, n) => dwarfs(n) || all.some((_, m) => hides(n, m)));
  }
}

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** One mark, on a picture of this size. */
export function marked({ width, height }, { box, tone = "plain", title, detail, onclick }, number) {
  const style = {
    left: percent(box.x / width),
    top: percent(box.y / height),
    width: percent(box.width / width),
    height: percent(box.height / height),
  };
  const place = (box.y + box.height) / height < 0.9 ? "below" : "inside";
  const middle = (box.x + box.width / 2) / width;
  const side = middle < 0.15 ? "left" : middle > 0.85 ? "right" : "centre";
  return h(
    `${onclick ? "button" : "div"}.mark.${tone}`,
    { style, onclick },
    title &&
      h(
        `span.tag.${place}.${side}`,
        { "data-number": number },
        h("strong", title),
        detail && h("span", detail),
      ),
  );
}

/** Marks for choosing one of a photo's `faces`, which are numbered from left to right. */
export const faceChoices = (faces, choose) =>
  faces
    .toSorted((a, b) => a.box.x - b.box.x)
    .map(({ box, index }, n) => ({
      box,
      index,
      title: `Face ${n + 1}`,
      onclick: () => choose(index),
    }));
