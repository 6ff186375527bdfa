// Starts the console: the shell while a key works, the sign-in page otherwise.

import { hasKey, onSignOut } from "./api.js";
import { signIn } from "./caller.js";
import { shell } from "./shell.js";
import { closeDialogs } from "./ui/dialog.js";
import { forgetKept } from "./ui/kept.js";
import { dismissFailures } from "./ui/toast.js";
import { signInPage } from "./views/sign-in.js";

const app = document.getElementById("app");
let leave = new AbortController();

function show(page) {
  leave.abort();
  leave = new AbortController();
  closeDialogs();
  app.replaceChildren(page(leave.signal));
  app.querySelector("[autofocus]")?.focus();
}

const showSignIn = (reason) => show(() => signInPage(reason, () => show(shell)));

onSignOut((reason) => {
  // What one person typed is not for the next.
  forgetKept();
  dismissFailures();
  showSignIn(reason);
});
if (hasKey())
  signIn().then(
    () => show(shell),
    (error) => showSignIn(error.message),
  );
else showSignIn();
