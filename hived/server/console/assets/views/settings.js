// The organisation's settings, and the upkeep that the caller's role allows.

import { get, post, signOut } from "../api.js";
import { caller, may } from "../caller.js";
import { button } from "../ui/controls.js";
import { confirmDialog, formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, input } from "../ui/form.js";
import { count, mebibytes } from "../ui/format.js";
import { card, facts, heading, region } from "../ui/surfaces.js";
import { toast } from "../ui/toast.js";
import { deleteOrg, isDeletable, writes } from "./orgs.js";
import { pruningCard } from "./pruning.js";

export function settingsView() {
  const about = region(
    () => get("stats"),
    ({ org, cachedEmbeddings }) =>
      facts([
        ["Organisation", org.name],
        ["Writes this month", writes(org)],
        ["Embedding cache", count(cachedEmbeddings, "question")],
        ["Model", caller.model],
        ["Device", `${caller.device}, ${caller.graph}`],
        ["Version", caller.version],
      ]),
  );
  const chores = [
    may("admin") &&
      chore(
        "Embedding cache",
        "Recent questions are kept as vectors, so that a repeat skips the model. Clearing them loses no memory.",
        button("Clear embedding cache", () => clearCache(about.refresh)),
      ),
    may("operator") && [
      chore(
        "Backup",
        "Writes a consistent copy of the whole store to a file on the daemon's machine.",
        button("Back up", backUp),
      ),
      chore(
        "Compaction",
        "Rewrites the store, so that deleted text is in no file of the data directory.",
        button("Compact", compact),
      ),
    ],
    may("owner") &&
      isDeletable(caller.org) &&
      chore(
        "Delete this organisation",
        "Removes all of its memories, vaults and keys.",
        button("Delete organisation", () => deleteOrg(caller.org, signOut), { look: "danger" }),
      ),
  ];
  return [
    heading(
      "Settings",
      may("admin") ? "How long memories last, and the store's upkeep." : "Changing these takes an admin's key.",
    ),
    pruningCard(),
    may("admin") && card("Upkeep", null, h("ul.rows", chores)),
    card("About", null, h("div.padded", about)),
  ];
}

const chore = (title, description, control) =>
  h("li.chore", h("div", h("strong", title), h("p.hint", description)), control);

function clearCache(changed) {
  confirmDialog({
    title: "Clear the embedding cache?",
    warning: h("p", "Each of this organisation's questions is embedded afresh the next time that it is asked."),
    action: "Clear",
    submit: () => post("cache:clear"),
    done({ cleared }) {
      toast(`Cleared ${count(cleared, "embedding")}.`);
      changed();
    },
  });
}

function backUp() {
  formDialog({
    title: "Back up the store",
    body: field(
      "File",
      input("path", { required: true, autofocus: true }),
      "A new file on the daemon's machine: an absolute path outside the data directory.",
    ),
    action: "Back up",
    submit: (request) => post("store:backup", request),
    done: ({ path, sizeBytes }) => toast(`Wrote ${mebibytes(sizeBytes)} to ${path}.`),
  });
}

async function compact() {
  const { bytesBefore, bytesAfter } = await post("store:compact");
  toast(`Compacted from ${mebibytes(bytesBefore)} to ${mebibytes(bytesAfter)}.`);
}
