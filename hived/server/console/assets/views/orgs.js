// The operator's view of organisations and their monthly write allowances.

import { get, path, post, present, remove } from "../api.js";
import { button, iconButton, meter } from "../ui/controls.js";
import { confirmDialog, formDialog, secretDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, input, numberInput } from "../ui/form.js";
import { number, when } from "../ui/format.js";
import { heading, region } from "../ui/surfaces.js";
import { faint, table } from "../ui/table.js";
import { toast } from "../ui/toast.js";

export const isDeletable = (name) => name !== "default";

export function orgsView() {
  const buttons = (org) => [
    iconButton("edit", "Set allowance", () => setAllowance(org, list.refresh)),
    iconButton("keys", "Issue an owner's key", () => issueKey(org)),
    iconButton("delete", "Delete", () => deleteOrg(org.name, list.refresh), { disabled: !isDeletable(org.name) }),
  ];
  const columns = [
    ["Organisation", ({ name }) => h("strong.content", name), "main"],
    ["Writes this month", writes],
    ["Count restarts", ({ resetTime }) => when(resetTime)],
    ["Created", ({ createTime }) => when(createTime)],
    ["Actions", buttons, "buttons"],
  ];
  const list = region(
    () => get("orgs"),
    ({ orgs }) => table(columns, orgs),
  );
  const create = button("Create organisation", () => createOrg(list.refresh), { look: "primary", symbol: "add" });
  return [
    heading("Organisations", "Each has its own keys, memories and vaults. Nothing crosses between them.", create),
    h("div.card", list),
  ];
}

export function writes({ writesThisMonth = 0, monthlyAllowance }) {
  if (monthlyAllowance == null) return h("span", number(writesThisMonth), faint(", no limit"));
  const spent = writesThisMonth >= monthlyAllowance;
  const text = `${number(writesThisMonth)} of ${number(monthlyAllowance)}${spent ? ", spent" : ""}`;
  return h("span.gauge", meter(spent ? 1 : writesThisMonth / monthlyAllowance, spent ? "bad" : "good"), text);
}

const allowanceField = (attributes) =>
  field(
    "Monthly allowance",
    numberInput("monthlyAllowance", { placeholder: "No limit", ...attributes }),
    "Memories that it may write in a calendar month, UTC. Reads and deletes always go on.",
  );

function createOrg(changed) {
  formDialog({
    title: "Create an organisation",
    body: [
      field(
        "Name",
        input("name", { required: true, autofocus: true }),
        "Letters, digits, dots, hyphens and underscores.",
      ),
      allowanceField(),
    ],
    action: "Create organisation",
    submit: (request) => post("orgs", present(request)),
    done({ org, apiKey }) {
      secretDialog(`The owner's key for ${org.name}`, apiKey);
      changed();
    },
  });
}

function issueKey({ name }) {
  formDialog({
    title: `Issue an owner's key for ${name}?`,
    body: h(
      "p",
      "This is for an organisation that has lost its own. Its other keys go on, and its audit log shows this.",
    ),
    action: "Issue key",
    submit: () => post(path`orgs/${name}/keys`),
    done: ({ apiKey }) => secretDialog(`The owner's key for ${name}`, apiKey),
  });
}

function setAllowance(org, changed) {
  formDialog({
    title: `Allowance for ${org.name}`,
    body: allowanceField({ value: org.monthlyAllowance, autofocus: true }),
    action: "Save",
    submit: (request) => post(path`orgs/${org.name}/allowance`, present(request)),
    done() {
      toast("Allowance saved.");
      changed();
    },
  });
}

export function deleteOrg(name, deleted) {
  confirmDialog({
    title: `Delete ${name}?`,
    warning: h("p", "All of its memories, vaults and keys go for good."),
    typed: name,
    action: "Delete organisation",
    submit: () => remove(path`orgs/${name}`),
    done() {
      toast(`Deleted ${name}.`);
      deleted();
    },
  });
}
