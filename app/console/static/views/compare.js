import { api } from "../lib/api.js";
import { fillLatest, h, theirs } from "../lib/dom.js";
import { against, cover, oneIn } from "../lib/format.js";
import { openPhoto } from "../lib/photo.js";
import { currentCollection } from "../lib/session.js";
import { choice, field, nameInput, pageHead, submitButton } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { meter } from "../parts/meter.js";
import { actionForm, failure } from "../parts/notices.js";
import { picker } from "../parts/picker.js";
import { chooseFace, stage } from "../parts/stage.js";

export function compare() {
  const collection = currentCollection();
  const verdict = h("section", { ariaLabel: "Result", ariaLive: "polite" });
  const [first, second] = [slot("First photo", update), slot("Second photo", update)];
  const name = nameInput();
  const claim = h(
    "div.card",
    { hidden: true },
    actionForm(update, field("Name", name, "Exactly as it was enrolled."), submitButton("Verify")),
  );

  async function update() {
    const subject = claim.hidden ? null : name.value.trim();
    const slots = claim.hidden ? { image: first, reference: second } : { image: first };
    const work = async (current) => {
      for (const one of Object.values(slots)) await one.open();
      if (subject === "" || Object.values(slots).some((one) => !one.photo)) return null;
      const answer = await verify(slots, { subject, collection: collection.name }, current);
      if (!current()) return null;
      const tone = answer.match ? "good" : "warning";
      first.mark(answer.face, tone, against(answer.score, answer.threshold).text);
      slots.reference?.mark(answer.reference_face, tone);
      return result(answer, subject, collection);
    };
    const about = (error) => error.slot ?? slots[error.field]?.label;
    await fillLatest(verdict, work, (error) => failure(error, null, about(error)));
    verdict.firstChild?.scrollIntoView({ block: "nearest" });
  }

  const mode = (label, byName) =>
    choice("radio", label, {
      name: "against",
      checked: !byName,
      onchange() {
        [second.zone.hidden, claim.hidden] = [byName, !byName];
        update();
      },
    });
  const modes = h(
    "div.segments",
    { role: "radiogroup", ariaLabel: "Compare with" },
    mode("A second photo", false),
    mode("An enrolled person", true),
  );
  return [
    pageHead("Compare", "Decide whether it is the same person. Nothing is stored.", modes),
    verdict,
    h("div.pair", first.zone, second.zone, claim),
  ];
}

/** One side of the comparison: its picker, its photo, and the face chosen in it. */
function slot(label, onChange) {
  let opening = null;
  const zone = picker(label, ([file]) => {
    [opening, self.photo, self.index] = [openPhoto(file), null, null];
    opening.catch(() => zone.show(null));
    onChange();
  });
  const self = {
    label,
    zone,
    async open() {
      const awaited = opening;
      const photo = await awaited?.catch((error) =>
        Promise.reject(Object.assign(error, { slot: label })),
      );
      if (photo && awaited === opening) zone.show(stage((self.photo = photo)));
    },
    mark(face, tone, score) {
      const title = [score, cover(face)].filter(Boolean).join(" · ");
      zone.show(stage(self.photo, [{ box: face.box, tone, title }]));
    },
  };
  return self;
}

async function verify(slots, fields, current) {
  const { image, reference } = slots;
  try {
    return await api.send("verify", {
      image: image.photo.file,
      face_index: image.index,
      reference: reference?.photo.file,
      reference_face_index: reference?.index,
      ...fields,
    });
  } catch (error) {
    const crowded = error.faces && current() && slots[error.field];
    if (crowded) crowded.index = await chooseFace(crowded.photo, error.faces);
    if (!crowded || crowded.index === null) throw error;
    return verify(slots, fields, current);
  }
}

function result({ match, score, threshold }, subject, collection) {
  const named = subject && [match ? "This is " : "No match with ", theirs(subject)];
  const text = match
    ? `The threshold is set to pass ${oneIn(collection.false_match_rate)} impostors. A match does not prove presence.`
    : "The score is below the threshold. A poor photo of the right person can fall short too.";
  return h(
    `div.card.verdict.${match ? "good" : "warning"}`,
    icon(match ? "good" : "bad"),
    h("div", h("h2", named || (match ? "Same person" : "No match")), h("p.hint", text)),
    meter(score, threshold),
  );
}
