// The audit log: who removed or changed what.

import { get } from "../api.js";
import { inWords } from "../refusal.js";
import { badge } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { select, values } from "../ui/form.js";
import { number, when } from "../ui/format.js";
import { keepValues } from "../ui/kept.js";
import { empty, heading } from "../ui/surfaces.js";
import { faint, pages, table } from "../ui/table.js";

const PAGE_SIZE = 25;
// Each action's title, its tone, and what its detail lists.
const ACTIONS = {
  forget: ["Deleted", "bad", "By "],
  erase: ["Erased after pruning", "bad"],
  prune: ["Pruned", "honey"],
  update: ["Updated", "blue", "Changed "],
  restore: ["Restored", "good"],
  import: ["Imported", "teal"],
  create_key: ["Created a key", "violet", "Role: "],
  revoke_key: ["Revoked a key", "violet"],
  update_settings: ["Changed settings", "plain"],
  set_allowance: ["Set the allowance", "plain"],
};

const actor = ({ keyId, keyName }) =>
  keyId ? h("span.name", { title: `${keyName ?? ""} ${keyId}` }, keyName || h("code", keyId)) : faint("the daemon");
const details = ({ action, detail, target }) => [
  detail && h("span.content", ACTIONS[action]?.[2], inWords(detail)),
  target && h("div.tags", h("code", target)),
];
const COLUMNS = [
  ["Action", ({ action }) => badge(ACTIONS[action]?.[0] ?? action, ACTIONS[action]?.[1])],
  ["Count", ({ count }) => number(count)],
  ["Details", details, "main"],
  ["By key", actor],
  ["When", ({ time }) => when(time)],
];

export function auditView() {
  const actions = Object.entries(ACTIONS).map(([action, [title]]) => [action, title]);
  const key = select("keyId", [["", "Any key"]], { "aria-label": "Filter by key" });
  const toolbar = h(
    "div.toolbar",
    { role: "search", oninput: () => list.restart() },
    select("action", [["", "Any action"], ...actions], { "aria-label": "Filter by action" }),
    key,
  );
  // The key that was chosen last time can be chosen again only once the keys are there.
  const ready = get("keys")
    .then(({ keys }) => key.append(...keys.map(({ id, name }) => h("option", { value: id }, name || id))))
    .catch(() => (key.disabled = true))
    .then(() => keepValues("audit", toolbar));
  const list = pages(
    "events",
    (pageToken) => ready.then(() => get("audit", { ...values(toolbar), pageSize: PAGE_SIZE, pageToken })),
    (events) =>
      events.length ? table(COLUMNS, events) : empty("audit", "No events", "Nothing of this kind is recorded."),
  );
  return [
    heading("Audit", "Who deleted or changed memories, keys and settings. It holds no content."),
    h("div.card", toolbar, list),
  ];
}
