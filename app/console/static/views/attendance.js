import { api } from "../lib/api.js";
import { h, onPause, theirs } from "../lib/dom.js";
import { clock, onLocalClock } from "../lib/format.js";
import { typed } from "../lib/forms.js";
import { remember, remembered } from "../lib/place.js";
import { session } from "../lib/session.js";
import { button, field, nameInput, pageHead, segments, table } from "../parts/controls.js";
import { notRecording } from "../parts/feed.js";
import { callout, empty } from "../parts/notices.js";
import { pagedList } from "../parts/pager.js";
import { personLink, personOf } from "../parts/people.js";

const PAGE = 100;
const MOST_DAYS = 366;
const DAY_MS = 86_400_000;
const LISTS = [
  [false, "Present"],
  [true, "Absent"],
];

export async function attendance({ collection }) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const lead = `Who a camera saw on each day, in ${timezone.replaceAll("_", " ")} time.`;
  const records = session.status.records_sightings;
  const today = onLocalClock(Date.now()).slice(0, 10);
  let asked = remembered().asked ?? { from: today, to: null, source: null, absent: false };
  const from = h("input", { type: "date", value: asked.from });
  const to = h("input", { type: "date", value: asked.to ?? "" });
  const source = nameInput({ required: false, value: asked.source ?? "", placeholder: "All" });
  const query = () => ({
    ...asked,
    to: asked.to ?? asked.from,
    collection: collection.name,
    timezone,
  });

  const list = await pagedList(
    "Attendance",
    async (cursor) =>
      fault(asked) ? { items: [] } : api.get("attendance", { ...query(), limit: PAGE, cursor }),
    ({ items }) => fault(asked) ?? (items.length ? sheet(items, asked) : nobody(asked)),
  );

  /** Brings the list into step with the controls. */
  function update(absent = asked.absent) {
    const next = { from: from.value, to: to.value || null, source: typed(source), absent };
    if (JSON.stringify(next) === JSON.stringify(asked)) return;
    asked = next;
    remember({ asked });
    list.restart();
  }

  async function download() {
    // Where numbers have a decimal comma, Excel expects semicolons.
    const separator = (0.5).toLocaleString().includes(",") ? "semicolon" : "comma";
    update(); // typing may not have paused yet
    if (!fault(asked)) await api.download("attendance", { ...query(), separator }, "text/csv");
  }

  for (const input of [from, to, source]) onPause(input, update);
  return [
    pageHead(
      "Attendance",
      lead,
      button("Refresh", () => list.restart()),
      button("Download CSV", download, { symbol: "download" }),
    ),
    !records && notRecording(),
    h(
      "div.filters",
      field("Day", from),
      field("Until (optional)", to),
      field("Camera", source),
      records && segments("List", LISTS, asked.absent, update),
    ),
    list,
  ];
}

/** What is wrong with the days asked for, if anything. */
function fault({ from, to }) {
  const days = (new Date(to ?? from) - new Date(from)) / DAY_MS + 1;
  if (!from) return callout("warning", "Choose a day");
  if (days < 1) return callout("warning", "The last day is before the first");
  if (days > MOST_DAYS) return callout("warning", `Choose at most ${MOST_DAYS} days`);
  return null;
}

const weekday = (day) =>
  new Date(`${day}T12:00`).toLocaleDateString(undefined, {
    weekday: "short",
    day: "numeric",
    month: "short",
    year: "numeric",
  });

function sheet(items, { from, to, absent }) {
  const isRange = to && to !== from;
  const row = (item) => [
    h("strong", personLink({ ...personOf(item), external_id: null })),
    item.external_id ? theirs(item.external_id) : "None",
    ...(isRange ? [weekday(item.date)] : []),
    ...(absent ? [] : [clock(item.first_seen), clock(item.last_seen)]),
  ];
  const times = absent ? [] : ["First seen", "Last seen"];
  return table(["Name", "ID", ...(isRange ? ["Day"] : []), ...times], items.map(row));
}

function nobody({ absent, source }) {
  if (absent) {
    const text = "Days still to come, and days whose sightings are no longer kept, list nobody.";
    return empty("attendance", "Nobody is listed as absent", text);
  }
  const text = source
    ? "Check the camera's name: it must be written in full, and letter case counts."
    : "People are listed once a camera has seen them: on the Live page, or with `kedface watch`.";
  return empty("attendance", "Nobody was seen", text);
}
