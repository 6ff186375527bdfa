// One memory in full, with its history, in a panel at the side.

import { get, patch, path } from "../api.js";
import { may } from "../caller.js";
import { button } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { moment, when } from "../ui/format.js";
import { facts } from "../ui/surfaces.js";
import { pages } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { keyLabels } from "./keys.js";
import { memoryActions } from "./memory-actions.js";
import { importance, kindBadge, stateBadge } from "./memory-labels.js";
import { links } from "./memory-links.js";

export function openMemory(memory, changed) {
  function done() {
    dialog.close();
    changed();
  }
  const writer = keyLabels();
  const actions = memoryActions(memory, done).map(({ symbol, label, run }) => button(label, run, { symbol }));
  const dialog = openDialog(
    "Memory",
    [
      h("div.inline", kindBadge(memory), stateBadge(memory), h("div.actions", actions)),
      h("p.content.statement", memory.content),
      facts([
        ["User", memory.user],
        ["Agent", memory.agent || "The whole organisation"],
        ["Project", memory.sourceRef],
        ["Session", memory.session],
        ["Key", memory.key],
        ["Importance", importance(memory)],
        ["Created", moment(memory.createTime)],
        ["Last written", moment(memory.writeTime)],
        ["Written by", writer(memory.writtenBy)],
        ["Expires", moment(memory.expireTime) ?? "Never"],
        ["Pruned", memory.pruneTime && `${moment(memory.pruneTime)}, as ${memory.pruneReason}`],
        ["Id", h("code", memory.id)],
      ]),
      Object.keys(memory.metadata ?? {}).length > 0 && [
        h("h3", "Metadata"),
        facts(Object.entries(memory.metadata).sort()),
      ],
      memory.state === "current" && links(memory, done),
      h("h3", "History"),
      memory.pruneReason === "expired" ? h("p.hint", "Restore it to see its history.") : history(memory, writer, done),
    ],
    "drawer",
  );
}

function history(memory, writer, changed) {
  let current = memory.state === "current" ? memory : undefined;

  async function bringBack({ content }) {
    try {
      await patch(path`memories/${current.id}`, { content, expectedUpdateTime: current.updateTime });
    } catch (error) {
      if (error.status !== 409 || /has the same/.test(error.message)) throw error;
      versions.restart();
      throw new Error(
        "Someone changed this memory after you opened it, so nothing was done. Its history is shown anew.",
      );
    }
    toast("The earlier text is current again.");
    changed();
  }

  const entry = (version) =>
    h(
      "li",
      { "data-tone": version.state === "current" ? "good" : "plain" },
      h(
        "div.inline",
        stateBadge(version),
        when(version.writeTime),
        version.writtenBy && h("span", "by ", writer(version.writtenBy)),
        current &&
          version.content !== current.content &&
          may("contributor") &&
          h(
            "div.actions",
            button("Restore this text", () => bringBack(version), { look: "quiet", symbol: "restore" }),
          ),
      ),
      h("p.content", version.content),
    );

  const versions = pages(
    "memories",
    (pageToken) => get(path`memories/${memory.id}/history`, { pageSize: 20, pageToken }),
    (rows) => {
      current = rows.find(({ state }) => state === "current") ?? current;
      return h("ol.timeline", { "aria-label": "Versions" }, rows.map(entry));
    },
  );
  return versions;
}
