// The page that asks for a key.

import { signIn } from "../caller.js";
import { brand } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { field, form, input, submitButton } from "../ui/form.js";
import { problem } from "../ui/surfaces.js";

export function signInPage(reason, signedIn) {
  document.title = "Sign in · hived";
  const hint = ["The first key is in ", h("code", "owner.key"), ", in the daemon's data directory."];
  const keyField = field("API key", input("key", { type: "password", required: true, autofocus: true }), hint);
  const element = form(keyField, submitButton("Sign in"), async ({ key }) => {
    // fetch refuses other characters in a header, and that would look like a daemon that is down.
    if (!/^[!-~]+$/.test(key.trim()))
      throw new Error("That is not a key: a key has only ASCII characters, and no spaces.");
    await signIn(key.trim());
    signedIn();
  });
  if (reason) fill(element.querySelector(".refusal"), problem(reason));
  return h(
    "main.sign-in",
    brand(),
    h("div.card.padded", h("h1", "Sign in"), h("p", "See what your agents remember, and why they recall it."), element),
    h("p.hint", "The key stays in this tab, until you close it or sign out."),
  );
}
