import { h, reloadPage } from "../lib/dom.js";
import { count, number, sentence } from "../lib/format.js";
import { session } from "../lib/session.js";
import { button, facts, pageHead } from "../parts/controls.js";
import { callout } from "../parts/notices.js";

const DATABASES = { sqlite: "SQLite", postgresql: "Postgres" };

export function status() {
  const { notice, key, model_change: change, ...service } = session.status;
  const total = (name) => number(session.collections.reduce((sum, one) => sum + one[name], 0));
  const card = (title, rows) => h("section.card.stack", h("h2", title), facts(rows));
  return [
    pageHead(
      "Status",
      "The model that decides, and the service around it.",
      h("a.button", { href: "docs" }, "API reference"),
      button("Refresh", reloadPage),
    ),
    notice
      ? callout("warning", "This needs attention", notice)
      : callout("good", "All is well", "kedface is running, and its database answers."),
    change && modelChange(change),
    h(
      "div.cards",
      card("Model", [
        ["Pipeline", sentence(service.pipeline)],
        ["Id", h("code", service.model)],
        ["Liveness check", "None"],
      ]),
      card("Service", [
        ["Version", service.version],
        ["Database", DATABASES[service.database] ?? service.database],
        ["Largest photo", `${service.max_upload_mb} MB, ${service.max_megapixels} megapixels`],
      ]),
      card("Your key", [
        ["Role", key.role],
        ["Collections", key.collections ? key.collections.join(", ") || "None" : "All"],
        ["People within reach", total("subject_count")],
      ]),
    ),
  ];
}

function modelChange({ model, pipeline, faces, done, stranded }) {
  const lost = stranded ? ` ${count(stranded, "face")} cannot be.` : "";
  return h(
    "section.card.stack",
    h("h2", `Moving to the ${pipeline} model `, h("code", model)),
    h("progress", { max: faces, value: done, ariaLabel: "Faces carried over" }),
    h("p.hint", `${number(done)} of ${count(faces, "face")} are carried over.${lost}`),
  );
}
