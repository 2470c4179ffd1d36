// Enrolment in three steps: a dry run of each photo, storing what the user approved, and undoing it.

import { api, ignoring } from "./api.js";
import { write } from "./writes.js";

// These are about one photo. Any other problem would befall the remaining photos too.
const OF_THE_PHOTO = [
  "no_face",
  "low_quality",
  "face_mismatch",
  "unsupported_image",
  "corrupt_image",
  "too_large",
  "proxy_limit",
];

export const isAboutPhoto = (error) => OF_THE_PHOTO.includes(error.code);

const fields = (collection, { photo, index }) => ({
  collection: collection.name,
  collection_id: collection.id,
  image: photo.file,
  face_index: index,
});

/** What enrolling would do. It is forced, so that a face that does not fit is described too. */
export const dryRun = (collection, who, pick) =>
  api.examine("enroll", { ...fields(collection, pick), ...who, dry_run: true, force: true });

/**
 * Stores the approved `checks`, each { photo, index, answer } of a dry run, until `stopped()`. Gives the
 * `stored` ones with the service's answers, and the `failed` ones with their `error`.
 */
export function store(collection, checks, stopped) {
  const [stored, failed] = [[], []];
  return write(async () => {
    for (const { photo, index, visitor, answer: planned } of checks) {
      if (stopped()) break;
      const person = { ...whom(stored[0]?.answer, planned), force: planned.mismatch };
      try {
        const answer = visitor
          ? { ...planned, ...(await nameVisitor(visitor, person)) }
          : await api.enroll({ ...fields(collection, { photo, index }), ...person });
        stored.push({ photo, answer });
      } catch (error) {
        failed.push({ photo, error });
        if (!isAboutPhoto(error)) break;
      }
    }
    return { stored, failed };
  });
}

/** Enrols the visitor's crop that was checked, and erases their visits. */
const nameVisitor = ({ id, visit_id }, person) =>
  api.post(`visitors/${id}/name`, { ...person, visit_id });

/** By id wherever there is one: a name may have passed to someone else since the dry run. */
function whom(earlier, planned) {
  if (earlier) return { subject_id: earlier.subject_id };
  const { subject_id, subject, external_id, created, changes } = planned;
  if (created) return { subject, external_id, new_subject: true };
  return changes.length ? { subject, external_id } : { subject_id };
}

/** Takes back what these answers added, and nothing that was there before or has come since. */
export function undo(answers) {
  const [{ subject_id: id, created, changes }] = answers;
  return write(async () => {
    for (const { face_id: face } of answers.filter((answer) => !answer.duplicate)) {
      await api
        .delete(`faces/${face}`, { with_empty_subject: created })
        .catch(ignoring("face_not_found"));
    }
    for (const { field, before, after } of changes) {
      const person = await api.get(`subjects/${id}`);
      if (person[field] === after) await api.patch(`subjects/${id}`, { [field]: before });
    }
  });
}
