// The table of memories, with its filters.

import { get, present } from "../api.js";
import { may } from "../caller.js";
import { badge, button, iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { input, segments, select, values } from "../ui/form.js";
import { count, excerpt, number, when } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { keepValues } from "../ui/kept.js";
import { empty, heading } from "../ui/surfaces.js";
import { faint, pages, table } from "../ui/table.js";
import { knownNames, nameInput } from "./agents.js";
import { deleteMatching, memoryActions } from "./memory-actions.js";
import { openMemory } from "./memory-details.js";
import { addMemory } from "./memory-form.js";
import { importance, kindBadge, KINDS, userTag } from "./memory-labels.js";
import { similarNotice } from "./memory-links.js";
import { metadataInput, metadataPairs } from "./metadata-filter.js";
import { userActions } from "./users.js";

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
    none: ["Nothing has been pruned", "Expired, unimportant and unused memories wait here, and can be restored."],
  },
};
const NO_MATCH = ["No memory matches", "Search looks for this exact text. To search by meaning, use the playground."];

export function memoriesView() {
  const counts = Object.fromEntries(Object.keys(STATES).map((state) => [state, h("span.count")]));
  const notice = h("div");
  const matches = h("div.matches", { role: "status" });
  const toolbar = keepValues("memories", filterBar(counts, drawCounts()));
  const list = pages("memories", load, drawRows);
  let typing;

  toolbar.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    fill(matches);
    typing = setTimeout(list.restart, target.matches("select, [type=radio]") ? 0 : TYPING_PAUSE_MS);
  });

  /** The reply comes with the filters that it answers, because the fields may have changed since. */
  async function load(pageToken) {
    const { state, metadata, ...rest } = values(toolbar);
    const filters = present({ ...rest, user: rest.user.trim(), metadata: metadataPairs(metadata) });
    const query = { ...filters, state, count: Object.keys(filters).length > 0, pageSize: PAGE_SIZE, pageToken };
    return { ...(await get("memories", query)), state, filters };
  }

  /** Resolves to the stats. A failure shows in the table, which is loading at the same time. */
  async function drawCounts() {
    const stats = await knownNames();
    for (const [state, { counted }] of Object.entries(STATES)) fill(counts[state], stats.org && number(stats[counted]));
    return stats;
  }

  function changed() {
    fill(notice);
    drawCounts();
    list.refresh();
  }

  function added(reply) {
    drawCounts();
    list.restart();
    const offered = reply.similar?.length > 0 && reply.memory.state === "current";
    fill(notice, offered && similarNotice(reply, changed, () => fill(notice)));
  }

  function clearFilters() {
    for (const control of toolbar.querySelectorAll("[name]:not([type=radio])")) control.value = "";
    toolbar.dispatchEvent(new Event("input"));
  }

  function drawMatches(total, state, filters) {
    // Deleting by filter reaches every state, so offered beside pruned rows it would seem to spare current ones.
    const removable = state === "current" && total > 0 && may("contributor");
    const remove = () => deleteMatching(filters, changed);
    fill(
      matches,
      h("strong", count(total, "match", "matches")),
      button("Clear filters", clearFilters, { look: "quiet" }),
      h(
        "div.actions",
        filters.user && userActions(filters.user, changed),
        removable && button("Delete all that match", remove, { look: "quiet", symbol: "delete" }),
      ),
    );
  }

  function drawRows(rows, { totalSize, state, filters }) {
    const filtered = Object.keys(filters).length > 0;
    if (filtered) drawMatches(totalSize ?? 0, state, filters);
    if (rows.length) return table(columns(state, changed), rows);
    return filtered ? empty("search", ...NO_MATCH) : empty("memories", ...STATES[state].none);
  }

  const refresh = iconButton("refresh", "Refresh", changed);
  const add = may("contributor") && button("Add memory", () => addMemory(added), { look: "primary", symbol: "add" });
  return [
    heading("Memories", "What your agents have learned, the last stored first.", refresh, add),
    notice,
    h("div.card.memories", toolbar, matches, list),
  ];
}

function filterBar(counts, known) {
  const states = Object.entries(STATES).map(([state, { title }]) => [state, [title, counts[state]]]);
  const search = input("contains", {
    type: "search",
    placeholder: "Search content",
    "aria-label": "Search content",
    "aria-keyshortcuts": "/",
  });
  return h(
    "div.toolbar",
    { role: "search" },
    h("div.lead", segments("state", "State", states, "current"), h("div.search", icon("search"), search)),
    select("kinds", [["", "Any type"], ...KINDS], { "aria-label": "Filter by type" }),
    nameInput("user", known, { placeholder: "Any user", "aria-label": "Filter by user" }),
    nameInput("agent", known, { placeholder: "Any agent", "aria-label": "Filter by agent" }),
    input("sourceRef", { placeholder: "Any project", "aria-label": "Filter by project" }),
    metadataInput({ placeholder: "Metadata: label=value", "aria-label": "Filter by metadata" }),
  );
}

function columns(state, changed) {
  const content = (memory) => [
    h("button.opener.content", { onclick: () => openMemory(memory, changed) }, h("span", excerpt(memory.content, 400))),
    h(
      "div.tags",
      memory.metadata?.verification === "verified" && h("span.verified", icon("check"), "verified"),
      userTag(memory),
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
