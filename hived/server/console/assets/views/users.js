// One end user's data: exporting it and erasing it.

import { get } from "../api.js";
import { may } from "../caller.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { memories } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { eraseUser } from "./memory-actions.js";

export const userActions = (user, changed) => [
  button("Export this user", () => exportUser(user), { look: "quiet", symbol: "download" }),
  may("contributor") && button("Erase this user", () => eraseUser(user, changed), { look: "quiet", symbol: "delete" }),
];

/** Saves a file of JSON lines, which `hived import` reads. */
async function exportUser(user) {
  const lines = [];
  let pageToken;
  do {
    const page = await get("memories:export", { user, pageSize: 1000, pageToken });
    lines.push(...(page.memories ?? []).map((memory) => `${JSON.stringify(memory)}\n`));
    pageToken = page.nextPageToken;
  } while (pageToken);
  if (!lines.length) return toast("Nothing is stored about this user.", { notable: true });
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  h("a", { href, download: `memories-${user}.jsonl` }).click();
  URL.revokeObjectURL(href);
  toast(`Exported ${memories(lines.length)}, counting each version.`);
}
