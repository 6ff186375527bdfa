// The organisation's API keys.

import { get, path, post, remove, signOut } from "../api.js";
import { caller, may, ROLES } from "../caller.js";
import { badge, button } from "../ui/controls.js";
import { confirmDialog, formDialog, secretDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, input, select } from "../ui/form.js";
import { when } from "../ui/format.js";
import { heading, region } from "../ui/surfaces.js";
import { faint, table } from "../ui/table.js";
import { toast } from "../ui/toast.js";

const ROLE_TONES = { viewer: "plain", contributor: "blue", admin: "violet", owner: "honey" };
const ROLE_HINT =
  "A viewer reads. A contributor also writes memories and vaults. An admin also manages keys and settings. An owner can also delete the organisation.";

export function keysView() {
  const name = (key) => [
    key.name ? h("strong.content", key.name) : faint("unnamed"),
    h("div.tags", h("code", key.id), key.id === caller.key.id && h("span", "signed in with this key")),
  ];
  const revoke = (key) =>
    !key.revokeTime && may(key.role) && button("Revoke", () => revokeKey(key, list.refresh), { look: "quiet" });
  const columns = [
    ["Key", name, "main"],
    ["Role", ({ role, operator }) => badge(operator ? `${role}, operator` : role, ROLE_TONES[role])],
    ["Created", ({ createTime }) => when(createTime)],
    ["Status", ({ revokeTime }) => (revokeTime ? faint(["revoked ", when(revokeTime)]) : badge("active", "good"))],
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

function createKey(changed) {
  formDialog({
    title: "Create a key",
    body: [
      field("Name", input("name", { autofocus: true, placeholder: "What it is for" })),
      field("Role", select("role", ROLES.filter(may), { value: "contributor" }), ROLE_HINT),
    ],
    action: "Create key",
    submit: (request) => post("keys", request),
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
