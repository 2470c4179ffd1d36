// Where photos come in: dropped, pasted, chosen from files, or taken with the camera.

import { fill, h } from "../lib/dom.js";
import { isWriting } from "../lib/writes.js";
import { takePhoto } from "./camera.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

/** Calls `receive` with an array of files. The element's `show(content)` replaces its prompt. */
export function picker(label, receive, { multiple = false } = {}) {
  const deliver = (files) => files.length && receive(multiple ? [...files] : [files[0]]);
  const input = h("input", {
    type: "file",
    hidden: true,
    multiple,
    accept: "image/*,.heic,.heif,.avif,.tif,.tiff,.pgm",
    onchange() {
      deliver(input.files);
      input.value = ""; // so that the same file can be chosen again
    },
  });
  const useCamera = async () => deliver([await takePhoto()].filter(Boolean));
  const prompt = h(
    "div.prompt",
    icon("photo"),
    h("strong", label),
    h("span.for-mouse", `Drop or paste ${multiple ? "them" : "it"} here`),
  );
  const view = h("div.view", prompt);
  const zone = h(
    "section.picker",
    { ariaLabel: label },
    view,
    h(
      "div.actions",
      button(multiple ? "Choose photos" : "Choose a photo", () => input.click(), {
        symbol: "photo",
      }),
      button("Use camera", useCamera, { symbol: "camera" }),
    ),
    input,
  );
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = zone.ondrop = () => zone.classList.remove("over");
  const show = (content) => {
    zone.classList.toggle("filled", Boolean(content));
    fill(view, content || prompt);
  };
  return Object.assign(zone, { deliver, show });
}

/** A photo dropped or pasted anywhere goes to a picker, and never replaces the page. */
export function acceptStrayPhotos() {
  const pass = (event, files) => {
    if (!files.length) return;
    event.preventDefault();
    if (document.querySelector("dialog") || isWriting()) return;
    const zones = [...document.querySelectorAll("main:not([inert]) .picker:not([hidden])")];
    const aimedAt = event.type === "drop" && event.target.closest(".picker");
    const free = zones.find((zone) => !zone.classList.contains("filled"));
    (aimedAt || free || zones[0])?.deliver(files);
  };
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => pass(event, event.dataTransfer.files));
  addEventListener("paste", (event) => pass(event, event.clipboardData.files));
}
