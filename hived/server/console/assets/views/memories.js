// The table of memories, with its filters.

import { get, present } from "../api.js";
import { may } from "../caller.js";
import { badge, button, iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { input, segments, select, values } from "../ui/form.js";
import { excerpt, number, when } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { empty, heading } from "../ui/surfaces.js";
import { faint, pages, table } from "../ui/table.js";
import { agentInput, agentNames } from "./agents.js";
import { deleteMatching, memoryActions, similarNotice } from "./memory-actions.js";
import { openMemory } from "./memory-details.js";
import { addMemory } from "./memory-form.js";
import { importance, kindBadge, KINDS } from "./memory-labels.js";

const PAGE_SIZE = 25;
const TYPING_PAUSE_MS = 150;

const STATES = {
  current: {
    title: "Current",
    counted: "memories",
    none: ["No memories yet", "Agents write here through gRPC, REST or MCP."],
  },
  superseded: {
    title: "Superseded",
    counted: "superseded",
    none: ["Nothing has been superseded", "When a memory is edited or replaced, the earlier version is kept here."],
  },
  pruned: {
    title: "Pruned",
    counted: "pruned",
    none: [
      "Nothing has been pruned",
      "Expired, unimportant and unused memories wait here for 30 days, and can be restored.",
    ],
  },
};

export function memoriesView() {
  const counts = Object.fromEntries(Object.keys(STATES).map((state) => [state, h("span.count")]));
  const notice = h("div");
  const bulk = h("div.bulk");
  let typing;

  const toolbar = h(
    "div.toolbar",
    { role: "search", oninput },
    segments(
      "state",
      "State",
      Object.entries(STATES).map(([state, { title }]) => [state, [title, counts[state]]]),
      "current",
    ),
    h(
      "div.search",
      icon("search"),
      input("contains", {
        type: "search",
        placeholder: "Search content",
        "aria-label": "Search content",
        "aria-keyshortcuts": "/",
      }),
    ),
    select("kinds", [["", "Any type"], ...KINDS], { "aria-label": "Filter by type" }),
    agentInput(drawCounts(), { placeholder: "Any agent", "aria-label": "Filter by agent" }),
    input("sourceRef", { placeholder: "Any project", "aria-label": "Filter by project" }),
  );
  const list = pages(
    "memories",
    (pageToken) => get("memories", { ...values(toolbar), pageSize: PAGE_SIZE, pageToken }),
    drawRows,
  );

  function oninput({ target }) {
    clearTimeout(typing);
    fill(bulk);
    typing = setTimeout(list.restart, target.matches("select, [type=radio]") ? 0 : TYPING_PAUSE_MS);
  }

  /** Resolves to the agents' names. A failure shows in the table, which is loading at the same time. */
  async function drawCounts() {
    const stats = await get("stats").catch(() => null);
    for (const [state, { counted }] of Object.entries(STATES)) fill(counts[state], stats && number(stats[counted]));
    return agentNames(stats ?? {});
  }

  function changed() {
    fill(notice);
    drawCounts();
    list.refresh();
  }

  function added(request, reply) {
    drawCounts();
    list.restart();
    fill(notice, reply.similar?.length > 0 && similarNotice(request, reply.similar, changed, () => fill(notice)));
  }

  function drawRows(rows) {
    const { state, ...filters } = present(values(toolbar));
    const filtered = Object.keys(filters).length > 0;
    // Deleting by filter reaches every state, so offered beside pruned rows it would seem to spare current ones.
    const removable = state === "current" && filtered && rows.length > 0 && may("contributor");
    fill(
      bulk,
      removable && button("Delete all that match", () => deleteMatching(filters, changed), { symbol: "delete" }),
    );
    if (rows.length) return table(columns(state, changed), rows);
    if (filtered)
      return empty(
        "search",
        "No memory matches",
        "Search looks for this exact text. To search by meaning, use the playground.",
      );
    return empty("memories", ...STATES[state].none);
  }

  const add = may("contributor") && button("Add memory", () => addMemory(added), { look: "primary", symbol: "add" });
  return [
    heading("Memories", "What your agents have learned, the last stored first.", bulk, add),
    notice,
    h("div.card.memories", toolbar, list),
  ];
}

function columns(state, changed) {
  const content = (memory) => [
    h("button.opener.content", { onclick: () => openMemory(memory, changed) }, h("span", excerpt(memory.content, 400))),
    h(
      "div.tags",
      memory.metadata?.verification === "verified" && h("span.verified", icon("check"), "verified"),
      memory.sourceRef && h("span", memory.sourceRef),
      memory.pruneReason && badge(memory.pruneReason),
    ),
  ];
  const buttons = (memory) => [
    iconButton("history", "History", () => openMemory(memory, changed)),
    memoryActions(memory, changed).map(({ symbol, label, run }) => iconButton(symbol, label, run)),
  ];
  return [
    ["Type", kindBadge],
    ["Content", content, "main"],
    ["Agent", ({ agent }) => (agent ? h("span.name", { title: agent }, agent) : faint("all"))],
    ["Importance", importance],
    ["Expires", ({ expireTime }) => (expireTime ? when(expireTime) : faint("never"))],
    ["Created", ({ createTime }) => when(createTime)],
    state === "pruned" && ["Pruned", ({ pruneTime }) => when(pruneTime)],
    ["Actions", buttons, "buttons"],
  ].filter(Boolean);
}
