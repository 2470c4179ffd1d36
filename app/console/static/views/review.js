import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { date, headcount } from "../lib/format.js";
import { reloadPage } from "../lib/place.js";
import { button, chip, pageHead } from "../parts/controls.js";
import { crop, sideBySide } from "../parts/crop.js";
import { callout, empty } from "../parts/notices.js";
import { pagedList } from "../parts/pager.js";
import { chooseAnother, named, nameplate } from "../parts/people.js";
import { deleteFace, mergePeople, moveFace } from "../parts/repairs.js";

const PAGE = 12;

export async function review({ collection }) {
  const list = await pagedList(
    "Findings",
    (cursor) =>
      api.get("review", { collection: collection.name, limit: PAGE, cursor, images: true }),
    ({ items, pending, next_cursor: next }) => [
      pending > 0 &&
        callout(
          "info",
          `${headcount(pending)} still to check`,
          "That goes on in the background, and may find more.",
          button("Refresh", reloadPage),
        ),
      h(
        "div.cards.wide",
        items.map((finding) => card(finding, collection)),
      ),
      !items.length &&
        !pending &&
        !next &&
        empty(
          "review",
          "Nothing to review",
          "Nobody seems to be enrolled twice, and no photo seems to be under the wrong name.",
        ),
    ],
  );
  return [
    pageHead("Review", "People who may be enrolled twice, and photos that may be misfiled."),
    list,
  ];
}

function card(finding, collection) {
  const { title, sides, repairs } =
    finding.kind === "duplicate" ? duplicate(finding) : mismatch(finding, collection);
  const dismiss = async () => {
    await api.post(`review/${finding.id}/dismiss`);
    // The card stays, so that the next one does not slide under the pointer.
    fill(actions, h("p.hint", { role: "status" }, "Marked as right. It will not be listed again."));
    Object.assign(actions, { tabIndex: -1 }).focus();
  };
  const actions = h("div.actions", repairs, button("This is right", dismiss, { symbol: "good" }));
  return h(
    "article.card.finding",
    h("header", h("h2", title), chip(`Score ${finding.score.toFixed(2)}`)),
    sideBySide(...sides),
    actions,
  );
}

const pictured = (person, face) => person && { ...person, image: face?.image };

const side = (heading, person) =>
  person && [
    heading,
    crop(person.image),
    h("a.link", { href: `#/people/${person.id}` }, nameplate(person)),
  ];

function duplicate({ subjects, faces }) {
  const [older, newer] = subjects.map((person, n) => pictured(person, faces[n]));
  const merge = async () => (await mergePeople(older, newer)) && reloadPage();
  return {
    title: "Are these different people?",
    sides: [older, newer].map((person) => side(date(person.created_at), person)),
    repairs: button("Merge", merge, { kind: "primary", symbol: "merge" }),
  };
}

function mismatch({ subjects, faces: [odd, typical, matching] }, collection) {
  const [owner, other] = [pictured(subjects[0], typical), pictured(subjects[1], matching)];
  const moveElsewhere = async () => {
    const target = await chooseAnother("Whose photo is this?", collection, owner);
    if (target) await moveFace(odd, owner, target);
  };
  return {
    title: ["Is this ", named(owner), "?"],
    sides: [
      ["This photo", crop(odd.image), h("span.hint", date(odd.created_at))],
      side("Stored as", owner),
      side("Looks like", other),
    ],
    repairs: [
      other
        ? button("Move", () => moveFace(odd, owner, other), { kind: "primary", symbol: "move" })
        : button("Move", moveElsewhere, { symbol: "move" }),
      button("Delete photo", () => deleteFace(odd, owner), { kind: "wary", symbol: "delete" }),
    ],
  };
}
