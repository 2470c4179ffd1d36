import { api } from "../lib/api.js";
import { fill, fillLatest, h, theirs } from "../lib/dom.js";
import { against, count, cover } from "../lib/format.js";
import { closeUp, openPhoto } from "../lib/photo.js";
import { can, currentCollection } from "../lib/session.js";
import { button, chip, field, nameInput, pageHead } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { meter } from "../parts/meter.js";
import { callout, empty, failure, toast } from "../parts/notices.js";
import { picker } from "../parts/picker.js";
import { stage } from "../parts/stage.js";

export function identify() {
  const collection = currentCollection();
  const results = h("section.stack", { ariaLabel: "Results", ariaLive: "polite" });
  const zone = picker("A photo of one or more people", ([file]) => look(file));

  function look(file) {
    fillLatest(
      results,
      async (current) => {
        zone.show(null);
        const photo = await openPhoto(file);
        if (current()) zone.show(stage(photo));
        const { faces } = await api.send("identify", { image: file, collection: collection.name });
        if (current()) zone.show(stage(photo, faces.map(mark)));
        if (!faces.length) {
          return callout(
            "warning",
            "No face found",
            "Try a photo with the face larger, or better lit.",
          );
        }
        const enrol = async (index) => {
          if (await enrolFace(photo, index, collection.name)) look(file);
        };
        return [
          summary(faces),
          faces.map((face, index) =>
            result(photo, face, faces.length > 1 ? index + 1 : undefined, () => enrol(index)),
          ),
        ];
      },
      (error) => failure(error),
    );
  }

  fill(results, waiting(collection));
  return [
    pageHead("Identify", "Name everyone in a photo. It is not stored."),
    h("div.split", zone, results),
  ];
}

function waiting(collection) {
  if (collection.face_count) {
    const text = "Each face gets a name if its score reaches the threshold, and is unknown if not.";
    return empty("identify", "Results appear here", text);
  }
  const enrol = can("enroll") && h("a.button.primary", { href: "#/enrol" }, "Enrol someone");
  return empty("people", "Nobody is enrolled yet", "Until then, every face is unknown.", enrol);
}

const nameOf = (face) => (face.match ? theirs(face.match.subject) : "Unknown");

function mark(face) {
  const [best] = face.candidates;
  const detail = [best && against(best.score, face.threshold).text, cover(face)];
  return {
    box: face.box,
    tone: face.match ? "good" : "warning",
    title: nameOf(face),
    detail: detail.filter(Boolean).join(" · "),
  };
}

function summary(faces) {
  const named = faces.filter((face) => face.match).length;
  return h("h2.overline", `${count(faces.length, "face")}, ${named} named`);
}

function result(photo, face, number, enrol) {
  const { match, candidates, near_ties: ties, quality } = face;
  const linked = match && can("enroll");
  const name = linked
    ? h("a", { href: `#/people/${match.subject_id}` }, nameOf(face))
    : nameOf(face);
  return h(
    "article.card.result",
    h("div.crop", { "data-number": number }, closeUp(photo, face.box)),
    h(
      "div.about",
      h("h3", name),
      h(
        "div.chips",
        match ? chip("Match", "good") : chip("No match", "warning"),
        chip(cover(face) ?? "Uncovered"),
      ),
    ),
    candidates[0] && meter(candidates[0].score, face.threshold),
    ties.length > 0 &&
      h(
        "p.hint",
        "Matches about as well: ",
        ties.map((tie, n) => [n > 0 && ", ", theirs(tie.subject)]),
      ),
    quality.problem && h("p.hint", quality.problem),
    !match &&
      !quality.problem &&
      can("enroll") &&
      button("Enrol this face", enrol, { symbol: "enrol" }),
  );
}

function enrolFace(photo, index, collection) {
  const name = nameInput();
  return ask({
    title: "Enrol this face",
    content: field("Name", name, "Enrol only people who have agreed to it."),
    verb: "Enrol",
    async action() {
      const fields = { image: photo.file, subject: name.value.trim(), face_index: index };
      const { subject } = await api.send("enroll", { ...fields, collection, skip_duplicate: true });
      toast(theirs(subject), " is enrolled.");
    },
  });
}
