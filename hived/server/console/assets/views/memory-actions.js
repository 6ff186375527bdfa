// What can be done to memories. Each action calls `changed` once the daemon has done it.

import { ask, path, post, remove } from "../api.js";
import { may } from "../caller.js";
import { confirmDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { memories } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { versionGuard } from "./memory-conflict.js";
import { editMemory } from "./memory-form.js";
import { quoted } from "./memory-labels.js";
import { tellRestored } from "./memory-outcomes.js";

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
  const restored = await post(path`memories/${memory.id}/restore`);
  changed();
  await tellRestored(memory, restored);
}

function deleteMemory(memory, changed) {
  const guard = versionGuard(memory, "Delete again to delete it as it is now.", changed);
  confirmDialog({
    title: "Delete this memory?",
    warning: [quoted(memory), h("p", "It goes for good, with the versions that it replaced."), guard.element],
    action: "Delete",
    submit: () =>
      guard.attempt(({ id, updateTime }) => remove(path`memories/${id}`, { expectedUpdateTime: updateTime })),
    done({ forgotten }) {
      toast(`Deleted ${memories(forgotten)}, counting each version.`);
      changed();
    },
  });
}

/** Counts what matches `filters`, asks, and deletes no more than it counted. */
async function deleteCounted(filters, { title, warning, typed, action }, changed) {
  const matches = () => ask("memories:forget", { ...filters, dryRun: true });
  const { forgotten: counted, previewToken } = await matches();
  if (!counted) return toast("There is nothing to delete.");
  confirmDialog({
    title: title(memories(counted)),
    warning: h("p", warning),
    typed,
    action,
    submit: () => post("memories:forget", { ...filters, previewToken }),
    async done({ forgotten }) {
      changed();
      const { forgotten: left } = await matches().catch(() => ({}));
      const note = left ? ` Kept ${memories(left)} written or changed after the count.` : "";
      toast(`Deleted ${memories(forgotten)}, counting each version.${note}`, { notable: left > 0 });
    },
  });
}

export function deleteMatching({ kinds, ...filters }, changed) {
  const wording = {
    title: (counted) => `Delete ${counted}?`,
    warning:
      "That is every match of these filters, whether current, superseded or pruned, with the versions that each replaced. They go for good.",
    typed: "delete",
    action: "Delete all",
  };
  return deleteCounted({ ...filters, ...(kinds && { kinds: [kinds] }) }, wording, changed);
}

export function eraseUser(user, changed) {
  const wording = {
    title: (counted) => `Erase ${counted} of this user?`,
    warning: [
      "All that is stored about ",
      h("strong.content", user),
      " goes for good, whatever the other filters say: every version, with its links and cached questions. Backups keep their copies.",
    ],
    typed: "erase",
    action: "Erase",
  };
  return deleteCounted({ user }, wording, changed);
}
