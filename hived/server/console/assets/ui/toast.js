// Says what was just done, and that the daemon is slow. The region is live, so screen readers say it too.

import { h } from "./dom.js";
import { icon } from "./icons.js";

const SLOW_MS = 3000;
const region = document.getElementById("toasts");
const slow = note("Waiting for the daemon. What you see may be out of date.", "honey", "history");
let brief;
let overdue = 0;

function note(message, tone, symbol, ...controls) {
  return h("div.toast", { "data-tone": tone }, icon(symbol), h("p", message), controls);
}

function show(element) {
  region.append(element);
  // A popover lies above whatever was opened before it, dialogs included.
  region.togglePopover(false);
  region.togglePopover(true);
}

/** Replaces the last toast, and goes by itself. `notable` is for an outcome that may not be the one expected. */
export function toast(message, { failed = false, notable = false } = {}) {
  const [tone, symbol] = failed ? ["bad", "alert"] : notable ? ["honey", "alert"] : ["good", "check"];
  const mine = note(message, tone, symbol);
  brief?.remove();
  show((brief = mine));
  setTimeout(() => mine.remove(), failed || notable ? 15_000 : 6000);
}

/** A failure that came after its form had gone. It stays until it is dismissed, or `reopen` brings the form back. */
export function lateFailure(message, reopen) {
  const choice = (label, action) => h("button.button", { onclick: () => (mine.remove(), action?.()) }, label);
  const mine = note(message, "bad", "alert", reopen && choice("Reopen", reopen), choice("Dismiss"));
  brief?.remove();
  show(mine);
}

export function dismissFailures() {
  for (const failure of region.querySelectorAll(".toast:has(.button)")) failure.remove();
}

/** Gives the promise's result. A notice is shown while any such promise is overdue. */
export async function whileWaiting(promise) {
  let counted = false;
  const timer = setTimeout(() => {
    counted = true;
    if (++overdue === 1) show(slow);
  }, SLOW_MS);
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    if (counted && --overdue === 0) slow.remove();
  }
}
