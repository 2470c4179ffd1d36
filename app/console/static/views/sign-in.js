import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { signInWith } from "../lib/session.js";
import { field, submitButton } from "../parts/controls.js";
import { actionForm, failure } from "../parts/notices.js";
import { brand } from "../parts/shell.js";

/** `reason` is the error that ended the session before. */
export function signIn(onSignedIn, reason) {
  const key = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
  });
  const earlier = reason && failure(reason);
  const submit = async () => {
    earlier?.remove();
    const secret = key.value.trim();
    if (!/^[!-~]+$/.test(secret)) throw new Problem({ code: "unauthorized" }); // fits no header
    await signInWith(secret);
    await onSignedIn();
  };
  const hint =
    "kedface printed an admin key when it first started. This tab forgets it on closing.";
  return h(
    "main.doorway",
    h(
      "div.card.stack",
      brand(),
      h("h1", "Sign in"),
      actionForm(submit, field("API key", key, hint), earlier, submitButton("Sign in")),
    ),
    h("p.hint", "Photos go to this server and nowhere else."),
  );
}
