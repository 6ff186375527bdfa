// The organisation's API keys.

import { get, path, post, present, remove, signOut } from "../api.js";
import { caller, may, ROLES } from "../caller.js";
import { badge, button } from "../ui/controls.js";
import { confirmDialog, formDialog, secretDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { field, input, numberInput, select, timeInput, utc } from "../ui/form.js";
import { when } from "../ui/format.js";
import { heading, region } from "../ui/surfaces.js";
import { faint, table } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { knownNames, nameInput } from "./agents.js";

const ROLE_TONES = { viewer: "plain", contributor: "blue", admin: "violet", owner: "honey" };
const ROLE_HINT =
  "A viewer reads. A contributor also writes memories and vaults. An admin also manages keys and settings. An owner can also delete the organisation.";
const BINDABLE = ["viewer", "contributor"];

/** What a key is confined to, in words. */
export const bounds = ({ user, agent, sourceRef, maxImportance }) =>
  [
    user && `user ${user}`,
    agent && `agent ${agent}`,
    sourceRef && `project ${sourceRef}`,
    maxImportance && `importance up to ${maxImportance}`,
  ].filter(Boolean);

/** A function from a key's id to an element that names it. Only admins may list keys, so others see most as ids. */
export function keyLabels() {
  const listed = may("admin") ? get("keys").catch(() => ({})) : Promise.resolve({});
  return (id) => {
    if (!id) return null;
    const label = h("span.content", { title: id }, h("code", id));
    listed.then(({ keys = [caller.key] }) => {
      const name = keys.find((key) => key.id === id)?.name;
      if (name) fill(label, name);
    });
    return label;
  };
}

const hasExpired = ({ expireTime }) => new Date(expireTime) <= Date.now();

function status(key) {
  if (key.revokeTime) return faint(["revoked ", when(key.revokeTime)]);
  if (hasExpired(key)) return faint(["expired ", when(key.expireTime)]);
  return [badge("active", "good"), key.expireTime && faint([" expires ", when(key.expireTime)])];
}

export function keysView() {
  const name = (key) => [
    key.name ? h("strong.content", key.name) : faint("unnamed"),
    h(
      "div.tags",
      h("code", key.id),
      bounds(key).map((bound) => h("span", bound)),
      key.id === caller.key.id && h("span", "signed in with this key"),
    ),
  ];
  const revoke = (key) =>
    !key.revokeTime &&
    !hasExpired(key) &&
    may(key.role) &&
    button("Revoke", () => revokeKey(key, list.refresh), { look: "quiet" });
  const columns = [
    ["Key", name, "main"],
    ["Role", ({ role, operator }) => badge(operator ? `${role}, operator` : role, ROLE_TONES[role])],
    ["Created", ({ createTime }) => when(createTime)],
    ["Status", status],
    ["Actions", revoke, "buttons"],
  ];
  const list = region(
    () => get("keys"),
    ({ keys }) => table(columns, keys),
  );
  const create = button("Create key", () => createKey(list.refresh), { look: "primary", symbol: "add" });
  return [
    heading("Keys", "Give each agent its own key, with the lowest role that it needs.", create),
    h("div.card", list),
  ];
}

function boundFields() {
  const known = knownNames();
  const [user, users] = nameInput("user", known, { placeholder: "Any" });
  const [agent, agents] = nameInput("agent", known, { placeholder: "Any" });
  return h(
    "fieldset.bounds",
    h("legend", "Bind it, so that it writes, changes and deletes only under"),
    h(
      "div.columns",
      field("User", user, "It also reads nothing of other users."),
      field("Agent", agent),
      field("Project", input("sourceRef", { placeholder: "Any" })),
      field("Highest importance", numberInput("maxImportance", { min: 1, max: 10, placeholder: "Any" })),
    ),
    users,
    agents,
  );
}

function createKey(changed) {
  const bound = boundFields();
  const onchange = ({ target }) => (bound.hidden = bound.disabled = !BINDABLE.includes(target.value));
  formDialog({
    title: "Create a key",
    body: [
      field("Name", input("name", { autofocus: true, placeholder: "What it is for" })),
      field("Role", select("role", ROLES.filter(may), { value: "contributor", onchange }), ROLE_HINT),
      field("Expires", timeInput("expireTime"), "Your local time. Empty means never."),
      bound,
    ],
    shape: "wide",
    action: "Create key",
    submit: (entered) => post("keys", present({ ...entered, expireTime: utc(entered.expireTime) })),
    done({ apiKey }) {
      secretDialog("Your new key", apiKey);
      changed();
    },
  });
}

function revokeKey(key, changed) {
  const own = key.id === caller.key.id;
  confirmDialog({
    title: "Revoke this key?",
    warning: h(
      "p",
      "Whatever uses ",
      h("strong.content", key.name || key.id),
      " is refused from now on.",
      own && " You are signed in with it, and will be signed out.",
    ),
    action: "Revoke",
    submit: () => remove(path`keys/${key.id}`),
    done() {
      toast("Key revoked.");
      if (own) signOut();
      else changed();
    },
  });
}
