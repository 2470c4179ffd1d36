// Every page, in the order of the navigation. To add one, write its view, list it here, and draw an
// icon with the name of its path in parts/icons.js.
//
// view      Given { collection, person, left }, gives the page's content or a promise of it.
//           `left` is a signal that aborts when the user leaves the page.
// ofPerson  The view for an address that ends in a person's id.
// needs     What `can` in lib/session.js must allow; of a list, any one.
// manages   The page is about the service, and works without a collection.

import { attendance } from "./views/attendance.js";
import { collections } from "./views/collections.js";
import { compare } from "./views/compare.js";
import { enrol } from "./views/enrol.js";
import { identify } from "./views/identify.js";
import { keys } from "./views/keys.js";
import { live } from "./views/live.js";
import { people } from "./views/people.js";
import { personPage } from "./views/person.js";
import { review } from "./views/review.js";
import { status } from "./views/status.js";
import { visitors } from "./views/visitors.js";

export const PAGES = [
  { path: "identify", title: "Identify", needs: "match", view: identify },
  { path: "enrol", title: "Enrol", needs: "enroll", view: enrol, ofPerson: enrol },
  { path: "compare", title: "Compare", needs: "match", view: compare },
  { path: "people", title: "People", needs: "enroll", view: people, ofPerson: personPage },
  { path: "review", title: "Review", needs: "enroll", view: review },
  { path: "live", title: "Live", needs: ["match", "report"], view: live },
  { path: "attendance", title: "Attendance", needs: "report", view: attendance },
  { path: "visitors", title: "Visitors", needs: "enroll", view: visitors },
  { path: "collections", title: "Collections", needs: "admin", view: collections, manages: true },
  { path: "keys", title: "Keys", needs: "everything", view: keys, manages: true },
  { path: "status", title: "Status", needs: "nothing", view: status, manages: true },
];
