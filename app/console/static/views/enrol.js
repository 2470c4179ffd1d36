import { api } from "../lib/api.js";
import { fill, fillLatest, h, onPause, theirs } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { openPhoto } from "../lib/photo.js";
import { currentCollection } from "../lib/session.js";
import { field, iconButton, nameInput, pageHead, submitButton } from "../parts/controls.js";
import { actionForm, callout, failure } from "../parts/notices.js";
import { picker } from "../parts/picker.js";
import { chooseFace, stage } from "../parts/stage.js";

/** With `id`, the photos are for someone who is enrolled already. */
export async function enrol(id) {
  const known = id && (await api.get(`subjects/${id}`));
  const collection = known ? known.collection : currentCollection().name;
  const name = nameInput({ value: known ? known.name : "" });
  const namesake = h("div");
  const outcomes = h("div.stack", { ariaLive: "polite" });
  const zone = picker("Photos of one person", add, { multiple: true });
  let photos = [];

  async function add(files) {
    fill(outcomes);
    for (const file of files) {
      try {
        const photo = await openPhoto(file);
        show([...photos, photo]);
      } catch (error) {
        outcomes.append(failure(error, null, file.name));
      }
    }
    if (photos.length && !name.value) name.focus();
  }

  function show(next) {
    photos = next;
    const tile = (photo) =>
      stage(
        photo,
        [],
        iconButton("close", `Remove ${photo.file.name}`, () => remove(photo)),
      );
    zone.show(photos.length > 0 && h(photos.length > 1 ? "div.tiles" : "div", photos.map(tile)));
  }

  function remove(photo) {
    show(photos.filter((other) => other !== photo));
  }

  async function submit() {
    if (!photos.length) {
      return fill(
        outcomes,
        callout("warning", "Add a photo first", "Choose one, or use the camera."),
      );
    }
    const [subject, enrolled, failures] = [name.value.trim(), [], []];
    for (const photo of photos) {
      try {
        enrolled.push(await send(photo, { subject, collection, skip_duplicate: true }));
        remove(photo);
      } catch (error) {
        failures.push(failure(error, null, photo.file.name));
      }
    }
    if (!failures.length) name.value = ""; // or the next person's photo would go to this one
    fill(outcomes, enrolled.length > 0 && success(enrolled), failures);
    await lookUpName();
    outcomes.lastChild.scrollIntoView({ block: "nearest" });
  }

  const lookUpName = () =>
    fillLatest(
      namesake,
      () => sameName(name.value.trim(), collection),
      () => null,
    );
  onPause(name, lookUpName);
  lookUpName();
  const form = actionForm(
    submit,
    field("Name", name, "A name or your own id for them, in any script."),
    namesake,
    submitButton("Enrol"),
  );
  const consent = "Enrol only people who have agreed to it. Of each photo, only the face is kept.";
  return [
    pageHead("Enrol", "One clear photo of a person is enough."),
    h("div.split", zone, h("div.stack", h("div.card.stack", form, h("p.hint", consent)), outcomes)),
  ];
}

async function send(photo, fields) {
  try {
    return await api.send("enroll", { image: photo.file, ...fields });
  } catch (error) {
    const index = error.faces ? await chooseFace(photo, error.faces) : null;
    if (index === null) throw error;
    return send(photo, { ...fields, face_index: index });
  }
}

async function sameName(name, collection) {
  const [found] = name ? (await api.get("subjects", { name, collection })).items : [];
  const has = found && `They have ${count(found.face_count, "photo")}, and these will be added.`;
  return found && callout("info", "Someone of this name is enrolled", has);
}

function success(enrolled) {
  const [{ subject, subject_id: id }] = enrolled;
  const added = enrolled.filter((one) => !one.duplicate).length;
  const others = [...new Set(enrolled.flatMap((one) => one.also_matches.map((m) => m.subject)))];
  return [
    callout(
      "good",
      [theirs(subject), " is enrolled"],
      added ? `${count(added, "photo")} added.` : "They had this photo already.",
      h("a.button", { href: "#/identify" }, "Identify a photo"),
      h("a.button.quiet", { href: `#/people/${id}` }, "View"),
    ),
    others.map((other) =>
      callout(
        "warning",
        ["This face also matches ", theirs(other)],
        "It may be one person under two names.",
      ),
    ),
  ];
}
