import { api } from "../lib/api.js";
import { fillLatest, h, onPause, theirs } from "../lib/dom.js";
import { count, headcount } from "../lib/format.js";
import { currentCollection } from "../lib/session.js";
import { button, pageHead, textInput } from "../parts/controls.js";
import { firstCrop } from "../parts/crop.js";
import { icon } from "../parts/icons.js";
import { empty, failure } from "../parts/notices.js";

const PAGE = 24;

export async function people() {
  const { name: collection, subject_count: subjects, face_count: faces } = currentCollection();
  const enrol = h("a.button.primary", { href: "#/enrol" }, icon("add"), "Enrol someone");
  if (!subjects) {
    const text =
      "One photo enrols a person. For a whole folder or a spreadsheet, use `kedface enroll`.";
    return [
      pageHead("People", `Everyone enrolled in ${collection}.`),
      empty("people", "Nobody is enrolled yet", text, enrol),
    ];
  }
  const search = textInput({
    type: "search",
    ariaLabel: "Search by name",
    placeholder: "Search",
    maxLength: 255,
  });
  const list = h("section.stack", { ariaLabel: "People", tabIndex: -1 });

  /** `cursors` has one for each page up to the one to show. */
  function show(cursors = [""]) {
    const turnTo = async (next) => {
      await show(next);
      list.focus();
    };
    const load = async () => {
      const query = { collection, search: search.value.trim(), order: "newest", limit: PAGE };
      const { items, next_cursor: next } = await api.get("subjects", {
        ...query,
        cursor: cursors.at(-1),
      });
      if (!items.length)
        return empty("search", "Nobody has that name", "Try fewer letters, or another collection.");
      const pager = h(
        "nav.pager",
        { ariaLabel: "Pages" },
        button("Previous", () => turnTo(cursors.slice(0, -1)), { disabled: cursors.length === 1 }),
        h("span.hint", `Page ${cursors.length}`),
        button("Next", () => turnTo([...cursors, next]), { disabled: !next }),
      );
      return [h("ul.gallery", items.map(card)), (next || cursors.length > 1) && pager];
    };
    return fillLatest(list, load, (error) => failure(error, () => show(cursors)));
  }

  onPause(search, show);
  await show();
  return [
    pageHead(
      "People",
      `${headcount(subjects)} and ${count(faces, "photo")}, newest first.`,
      h("div.search", icon("search"), search),
      enrol,
    ),
    list,
  ];
}

function card({ id, name, face_count: faces }) {
  return h(
    "li",
    h(
      "a.card",
      { href: `#/people/${id}`, title: name },
      firstCrop(id),
      h("div.caption", h("strong", theirs(name)), h("span.hint", count(faces, "photo"))),
    ),
  );
}
