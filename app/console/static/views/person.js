import { api } from "../lib/api.js";
import { h, theirs } from "../lib/dom.js";
import { count, date, moment, occlusionOf, onLocalClock, plain } from "../lib/format.js";
import { trackChanges, typed } from "../lib/forms.js";
import { isLeft, reloadPage, remembered, replacePage } from "../lib/place.js";
import { can } from "../lib/session.js";
import { button, facts, field, iconButton, nameInput, pageHead } from "../parts/controls.js";
import { crop } from "../parts/crop.js";
import { ask } from "../parts/dialogs.js";
import { icon } from "../parts/icons.js";
import { empty, toast } from "../parts/notices.js";
import { pagedList } from "../parts/pager.js";
import { chooseAnother, named } from "../parts/people.js";
import { deleteFace, mergePeople, moveFace } from "../parts/repairs.js";

const PAGE = 24;
const LISTS = { people: "People", review: "Review" };

export async function personPage({ collection, person }) {
  let image;
  const photos = await pagedList(
    "Photos",
    (cursor) => api.get("faces", { subject_id: person.id, limit: PAGE, cursor, images: true }),
    ({ items }) => {
      image = items[0]?.image;
      if (items.length)
        return h(
          "ul.gallery",
          items.map((face) => faceCard(face, person, collection)),
        );
      return empty("photo", "No photos", "This person cannot be recognised until one is added.");
    },
  );
  const leave = () => (LISTS[remembered().from] ? history.back() : replacePage("people"));

  async function merge() {
    const other = await chooseAnother("Merge with whom?", collection, person);
    const merged = other && (await mergePeople({ ...person, image }, other));
    if (merged && !isLeft(photos))
      replacePage(`people/${merged.id}`, { ...remembered(), cursors: null });
  }

  async function erase() {
    const current = await api.get(`subjects/${person.id}`); // the question must tell today's loss
    if (isLeft(photos)) return;
    if ((await askToErase(current)) && !isLeft(photos)) leave();
  }

  const download = () => api.download(`subjects/${person.id}/export`, {}, "application/zip");
  const id = person.external_id && ["ID ", theirs(person.external_id), " · "];
  return [
    h("button.back", { onclick: leave }, icon("back"), LISTS[remembered().from] ?? "People"),
    pageHead(
      theirs(person.name),
      [id, `${count(person.face_count, "photo")} in ${person.collection}`],
      h("a.button", { href: `#/enrol/${person.id}` }, icon("add"), "Add photos"),
      button("Edit", () => edit(person)),
      button("Merge", merge, { symbol: "merge" }),
      can("admin") && button("Export", download, { symbol: "download" }),
      button("Delete", erase, { kind: "wary", symbol: "delete" }),
    ),
    h("div.split", photos, details(person)),
  ];
}

function details({ id, metadata, origin, created_at: created, expires_at: expires }) {
  const own = Object.entries(metadata).map(([key, value]) => [theirs(key), theirs(plain(value))]);
  const rows = [
    ["Enrolled", date(created)],
    ...(origin ? [["Came from", theirs(origin)]] : []),
    ["Expires", expires ? moment(expires) : "Never"],
    ["In the API", h("code", id)],
  ];
  return h("section.card", { ariaLabel: "Details" }, facts([...own, ...rows]));
}

function faceCard(face, person, collection) {
  const move = async () => {
    const target = await chooseAnother("Whose photo is this?", collection, person);
    if (target) await moveFace(face, person, target);
  };
  const day = date(face.created_at);
  return h(
    "li.card",
    crop(face.image),
    h(
      "div.caption",
      h("span.hint", [day, occlusionOf(face.face)].filter(Boolean).join(" · ")),
      h(
        "div.actions",
        iconButton("move", `Move the photo of ${day}`, move),
        iconButton("delete", `Delete the photo of ${day}`, () => deleteFace(face, person)),
      ),
    ),
  );
}

function edit(person) {
  const name = nameInput({ value: person.name });
  const externalId = nameInput({ value: person.external_id ?? "", required: false });
  const expiry = h("input", {
    type: "datetime-local",
    value: person.expires_at ? onLocalClock(person.expires_at) : "",
  });
  const changes = trackChanges({
    name: () => name.value.trim(),
    external_id: () => typed(externalId),
    expires_at: () => (expiry.value ? new Date(expiry.value).toISOString() : null),
  });
  return ask({
    title: ["Edit ", named(person)],
    content: [
      field("Name", name),
      field("ID", externalId, "An employee or badge number. It tells people of one name apart."),
      field("Expires", expiry, "They are erased at this time. Leave it blank to keep them."),
    ],
    verb: "Save",
    async action() {
      if (!changes()) return;
      await api.patch(`subjects/${person.id}`, changes());
      reloadPage();
    },
  });
}

function askToErase(person) {
  return ask({
    title: ["Delete ", named(person), "?"],
    content: h(
      "p",
      `Their name, details and ${count(person.face_count, "photo")} are erased for good.`,
    ),
    verb: "Delete",
    danger: true,
    async action() {
      await api.delete(`subjects/${person.id}`);
      toast(named(person), " is erased.");
      return true;
    },
  });
}
