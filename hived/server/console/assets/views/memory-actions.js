// What can be done to memories. Each action calls `changed` once the daemon has done it.

import { path, post, remove } from "../api.js";
import { may } from "../caller.js";
import { badge, button, iconButton } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { memories } from "../ui/format.js";
import { card } from "../ui/surfaces.js";
import { toast } from "../ui/toast.js";
import { editMemory } from "./memory-form.js";
import { quoted } from "./memory-labels.js";

/** Those that the memory's state and the caller's role allow, as {symbol, label, run}. */
export function memoryActions(memory, changed) {
  if (!may("contributor")) return [];
  return [
    memory.state === "current" && { symbol: "edit", label: "Edit", run: () => editMemory(memory, changed) },
    memory.state === "pruned" && { symbol: "restore", label: "Restore", run: () => restore(memory, changed) },
    { symbol: "delete", label: "Delete", run: () => deleteMemory(memory, changed) },
  ].filter(Boolean);
}

async function restore(memory, changed) {
  await post(path`memories/${memory.id}/restore`);
  toast("Memory restored.");
  changed();
}

const deleted = (changed) => (reply) => {
  toast(`Deleted ${memories(reply.forgotten)}, counting each version.`);
  changed();
};

function deleteMemory(memory, changed) {
  confirmDialog({
    title: "Delete this memory?",
    warning: [quoted(memory), h("p", "It goes for good, with the versions that it replaced.")],
    action: "Delete",
    submit: () => remove(path`memories/${memory.id}`),
    done: deleted(changed),
  });
}

export async function deleteMatching({ kinds, ...filters }, changed) {
  const request = { ...filters, kinds: kinds ? [kinds] : [] };
  const { forgotten } = await post("memories:forget", { ...request, dryRun: true });
  confirmDialog({
    title: `Delete ${memories(forgotten)}?`,
    warning: h(
      "p",
      "That is every match of these filters, whether current, superseded or pruned, with the versions that each replaced. They go for good.",
    ),
    typed: "delete",
    action: "Delete all",
    submit: () => post("memories:forget", request),
    done: deleted(changed),
  });
}

/** Offers to let the memory that `request` stored replace a close one. Sent again, it is a duplicate that supersedes. */
export function similarNotice(request, similar, changed, dismiss) {
  async function supersede(older) {
    await post("remember", { ...request, supersedes: older.id });
    toast("The older memory is superseded.");
    changed();
  }
  return card(
    "Does it replace one of these?",
    iconButton("close", "Keep them all", dismiss),
    h(
      "ul.rows",
      similar.map((older) =>
        h(
          "li.inline",
          quoted(older),
          older.agent && badge(older.agent),
          button("Supersede", () => supersede(older)),
        ),
      ),
    ),
  );
}
