// The organisation's vault sources, and the record of changes to them.

import { get, path, post, remove } from "../api.js";
import { may } from "../caller.js";
import { badge, button, iconButton } from "../ui/controls.js";
import { confirmDialog, openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { count, number, when } from "../ui/format.js";
import { card, empty, heading, problem, region, verbatim } from "../ui/surfaces.js";
import { faint, pages, table } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { addVault, retargetVault, VAULT_KINDS } from "./vault-form.js";

const STATUS_TONES = { ready: "good", stale: "honey", unavailable: "bad" };
const EVENTS = { vaultSourceAdded: "Added", vaultSourceRemoved: "Removed", vaultSourceRetargeted: "Retargeted" };
const AGENTS_NAMED = 2;
// A context that has no vault budget holds this many.
const VAULTS_IN_CONTEXT = 3;
const RECHECK_MS = 1500;

export function vaultsView(signal) {
  const list = region(() => get("vaults"), drawSources);
  const events = pages("events", (pageToken) => get("vaults:events", { pageSize: 10, pageToken }), eventTable);
  let recheck;

  function drawSources({ vaults = [] }) {
    clearTimeout(recheck);
    if (vaults.some(({ status }) => status === "pending"))
      recheck = setTimeout(() => signal.aborted || list.refresh(), RECHECK_MS);
    if (vaults.length) return table(columns(vaults, changed), vaults);
    return empty(
      "vaults",
      "No vaults yet",
      "Point at a runbook in GitHub, GitLab, Notion, Google Drive or S3, at any HTTPS address, or in a folder.",
    );
  }

  function changed() {
    list.refresh();
    events.restart();
  }

  const add = may("contributor") && button("Add vault", () => addVault(changed), { look: "primary", symbol: "add" });
  return [
    heading("Vaults", "Reference text that joins an agent's context, in the order added.", add),
    h("section.card", { "aria-label": "Sources" }, list),
    card("Activity", null, events),
  ];
}

function scopeBadge({ agents = [] }) {
  if (!agents.length) return badge("Everyone", "blue", "everyone");
  const more = agents.length > AGENTS_NAMED ? ` +${agents.length - AGENTS_NAMED}` : "";
  return h(
    "span",
    { title: agents.join(", ") },
    badge(agents.slice(0, AGENTS_NAMED).join(", ") + more, "violet", "target"),
  );
}

const statusBadge = ({ status }) => badge(status, STATUS_TONES[status]);

const warnings = ({ warnings = [] }) =>
  warnings.length > 0 &&
  h(
    "details.warnings",
    { "data-tone": "honey" },
    h("summary", count(warnings.length, "warning")),
    warnings.map((text) => h("p", text)),
  );

/** Says whose contexts have no room for a vault, because others come before it. */
function leftOut(vault, vaults) {
  const place = ({ kind, baseUrl, reference }) => `${kind} ${baseUrl} ${reference}`;
  const hasRoom = (agent) => {
    const reaching = vaults.filter(({ agents = [] }) => !agents.length || agents.includes(agent));
    return [...new Set(reaching.map(place))].indexOf(place(vault)) < VAULTS_IN_CONTEXT;
  };
  // The empty name stands for every agent that no vault names.
  const everyone = new Set(["", ...vaults.flatMap(({ agents = [] }) => agents)]);
  const audience = vault.agents?.length ? vault.agents : [...everyone];
  const without = audience.filter((agent) => !hasRoom(agent));
  if (!without.length) return null;
  const whose = without.length === audience.length ? "" : ` for ${without.filter(Boolean).join(", ")}`;
  return h(
    "p.hint",
    badge("Left out", "honey"),
    ` Without a vault budget, a context${whose} holds only the first ${VAULTS_IN_CONTEXT} vaults.`,
  );
}

function columns(vaults, changed) {
  const source = (vault) => [
    h("strong.content", vault.label),
    h(
      "div.tags",
      h("code", vault.reference),
      vault.baseUrl && h("code", vault.baseUrl),
      vault.sharedBy && badge(`Shared by ${vault.sharedBy}`, "blue"),
    ),
    leftOut(vault, vaults),
    vault.error && h("p.failure", vault.error),
    warnings(vault),
  ];
  const buttons = (vault) => [
    iconButton("preview", "Preview", () => preview(vault, changed)),
    may("contributor") && [
      iconButton("target", "Change who gets it", () => retargetVault(vault, changed)),
      iconButton("delete", "Remove", () => removeVault(vault, changed)),
    ],
  ];
  return [
    ["Source", source, "main"],
    ["Kind", ({ kind }) => VAULT_KINDS[kind]?.title ?? kind],
    ["Scope", scopeBadge],
    ["Status", statusBadge],
    ["Characters", ({ characters }) => number(characters), "figure"],
    ["Fetched", ({ fetchTime }) => (fetchTime ? when(fetchTime) : faint("never"))],
    ["Actions", buttons, "buttons"],
  ];
}

function eventTable(events) {
  if (!events.length) return h("p.padded.hint", "Each change to the list is recorded here, with the key that made it.");
  return table(
    [
      ["Change", ({ type }) => EVENTS[type] ?? type],
      ["Source", ({ vault }) => h("span.content", vault.label), "main"],
      ["Scope", ({ vault }) => scopeBadge(vault)],
      ["By key", ({ actor }) => h("code", actor)],
      ["When", ({ time }) => when(time)],
    ],
    events,
  );
}

function preview({ id, label }, changed) {
  const fetched = region(
    // A preview fetches the source again, which may change its status, also after the dialog has been closed.
    () => post(path`vaults/${id}/preview`).finally(changed),
    ({ vault, text }) => [
      h(
        "div.inline",
        statusBadge(vault),
        scopeBadge(vault),
        h("span.hint", `${count(vault.characters, "character")} in all`),
      ),
      vault.error && problem(vault.error),
      warnings(vault),
      text && verbatim(text),
    ],
  );
  openDialog(label, fetched, "wide");
}

function removeVault(vault, changed) {
  confirmDialog({
    title: "Remove this vault?",
    warning: h(
      "p",
      "Agents stop getting ",
      h("strong.content", vault.label),
      ", and its cached copy is deleted. The source itself is untouched.",
      vault.sharedBy && " It is shared, so every member of the workspace loses it too.",
    ),
    action: "Remove",
    submit: () => remove(path`vaults/${vault.id}`),
    done() {
      toast("Vault removed.");
      changed();
    },
  });
}
