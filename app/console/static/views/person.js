import { api } from "../lib/api.js";
import { fill, h, reloadPage, theirs } from "../lib/dom.js";
import { count, cover, date } from "../lib/format.js";
import { can } from "../lib/session.js";
import { button, facts, field, iconButton, nameInput, pageHead } from "../parts/controls.js";
import { crop } from "../parts/crop.js";
import { ask } from "../parts/dialogs.js";
import { icon } from "../parts/icons.js";
import { empty, failure, toast } from "../parts/notices.js";

const PAGE = 24;

export async function person(id) {
  const subject = await api.get(`subjects/${id}`);
  const trouble = h("div");
  const guarded = (action) => () => action().catch((error) => fill(trouble, failure(error)));
  const gallery = h("ul.gallery");
  const more = button("Show more", guarded(loadFaces));
  let cursor = "";

  async function loadFaces() {
    const page = await api.get("faces", { subject_id: id, limit: PAGE, cursor });
    gallery.append(...page.items.map(faceCard));
    cursor = page.next_cursor;
    more.hidden = cursor === null;
  }

  await loadFaces();
  const none = empty("photo", "No photos", "This person cannot be recognised until one is added.");
  return [
    h("a.back", { href: "#/people" }, icon("back"), "People"),
    pageHead(
      theirs(subject.name),
      `${count(subject.face_count, "photo")} in ${subject.collection}`,
      h("a.button", { href: `#/enrol/${id}` }, icon("add"), "Add photos"),
      button("Rename", () => rename(subject)),
      can("admin") &&
        button(
          "Export",
          guarded(() => download(id)),
          { symbol: "download" },
        ),
      button("Delete", () => erase(subject), { kind: "wary", symbol: "delete" }),
    ),
    trouble,
    h("div.split", h("div.stack", subject.face_count ? gallery : none, more), details(subject)),
  ];
}

function details({ id, metadata, created_at: created, expires_at: expires }) {
  const shown = (value) => theirs(typeof value === "string" ? value : JSON.stringify(value));
  const own = Object.entries(metadata).map(([key, value]) => [theirs(key), shown(value)]);
  const rows = [
    ["Enrolled", date(created)],
    ["Expires", expires ? date(expires) : "Never"],
    ["Id", h("code", id)],
  ];
  return h("section.card", { ariaLabel: "Details" }, facts([...own, ...rows]));
}

function faceCard(face) {
  const remove = () =>
    ask({
      title: "Delete this photo?",
      content: h("p", "It is erased for good. The person stays, with any other photos."),
      verb: "Delete",
      danger: true,
      async action() {
        await api.delete(`faces/${face.id}`);
        toast("The photo is erased.");
        reloadPage();
      },
    });
  const about = [date(face.created_at), cover(face.face)].filter(Boolean).join(" · ");
  return h(
    "li.card",
    crop(face),
    h(
      "div.caption",
      h("span.hint", about),
      iconButton("delete", `Delete the photo of ${date(face.created_at)}`, remove),
    ),
  );
}

function rename(subject) {
  const name = nameInput({ value: subject.name });
  ask({
    title: "Rename",
    content: field("Name", name),
    verb: "Save",
    async action() {
      await api.patch(`subjects/${subject.id}`, { name: name.value.trim() });
      reloadPage();
    },
  });
}

function erase({ id, name, face_count: faces }) {
  ask({
    title: ["Delete ", theirs(name), "?"],
    content: h("p", `Their name, details and ${count(faces, "photo")} are erased for good.`),
    verb: "Delete",
    danger: true,
    async action() {
      await api.delete(`subjects/${id}`);
      toast(theirs(name), " is erased.");
      location.replace("#/people");
    },
  });
}

async function download(id) {
  const href = URL.createObjectURL(await api.file(`subjects/${id}/export`));
  h("a", { href, download: `${id}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
