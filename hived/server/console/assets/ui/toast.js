// Says briefly what was just done. The region is live, so screen readers say it too.

import { h } from "./dom.js";
import { icon } from "./icons.js";

const region = document.getElementById("toasts");

export function toast(message, { failed = false } = {}) {
  const note = h(
    "div.toast",
    { popover: "manual", "data-tone": failed ? "bad" : "good" },
    icon(failed ? "alert" : "check"),
    message,
  );
  region.replaceChildren(note);
  // As a popover it lies above an open dialog.
  note.showPopover();
  setTimeout(() => note.remove(), failed ? 12000 : 6000);
}
