// Adding a vault source, and changing who gets one.

import { patch, path, post, present } from "../api.js";
import { formDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { field, input, segments } from "../ui/form.js";
import { toast } from "../ui/toast.js";
import { agentPicker } from "./agents.js";

export const VAULT_KINDS = {
  github: {
    title: "GitHub",
    example: "owner/repo/docs/runbook.md@main",
    hint: "Or paste the file's address from your browser. The branch is optional.",
    hosted: true,
  },
  gitlab: {
    title: "GitLab",
    example: "group/project:docs/runbook.md@main",
    hint: "Or paste the file's address from your browser. The branch is optional.",
    hosted: true,
  },
  https: { title: "HTTPS", example: "https://example.com/runbook.txt", hint: "Any address that serves text." },
  folder: {
    title: "Folder",
    example: "/srv/notes",
    hint: "A folder or Obsidian library on the daemon's machine, under a root that the operator allowed.",
  },
};

export function addVault(changed) {
  const kinds = segments(
    "kind",
    "Kind",
    Object.entries(VAULT_KINDS).map(([kind, { title }]) => [kind, title]),
    "github",
  );
  const reference = input("reference", { required: true, autofocus: true });
  const hint = h("span");
  const server = field("Self-hosted server", input("baseUrl", { placeholder: "Optional: https://git.example.com" }));
  const picker = agentPicker();

  function describe(kind) {
    reference.placeholder = VAULT_KINDS[kind].example;
    fill(hint, VAULT_KINDS[kind].hint);
    server.hidden = !VAULT_KINDS[kind].hosted;
  }
  kinds.addEventListener("change", (event) => describe(event.target.value));
  describe("github");

  formDialog({
    title: "Add a vault",
    body: [
      kinds,
      field("Reference", reference, hint),
      h("div.columns", field("Label", input("label", { placeholder: "Optional: its heading in a context" })), server),
      picker,
    ],
    shape: "wide",
    action: "Add vault",
    submit: ({ kind, reference, label, baseUrl }) =>
      post(
        "vaults",
        present({
          kind,
          reference: reference.trim(),
          label,
          baseUrl: server.hidden ? null : baseUrl.trim(),
          agents: picker.agents(),
        }),
      ),
    done({ vault }) {
      toast(vault.error ? `Vault added, but its first fetch failed: ${vault.error}` : "Vault added.", {
        failed: Boolean(vault.error),
      });
      changed();
    },
  });
}

export function retargetVault(vault, changed) {
  const picker = agentPicker(vault.agents);
  formDialog({
    title: vault.label,
    body: picker,
    action: "Save",
    submit: () => patch(path`vaults/${vault.id}`, { agents: picker.agents() }),
    done() {
      toast("Vault retargeted.");
      changed();
    },
  });
}
