// Adding a vault source, and changing who gets one.

import { get, patch, path, post, present } from "../api.js";
import { formDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { field, input, segments } from "../ui/form.js";
import { toast } from "../ui/toast.js";
import { agentPicker } from "./agents.js";

// `server` is the example for a kind that can be self-hosted. `pasted` matches an address that is of that kind.
export const VAULT_KINDS = {
  github: {
    title: "GitHub",
    example: "owner/repo/docs/runbook.md@main",
    hint: "Or paste the file's address from your browser. The branch is optional.",
    server: "https://git.example.com",
    pasted: /^(https:\/\/)?((www\.)?github|raw\.githubusercontent)\.com\//,
  },
  gitlab: {
    title: "GitLab",
    example: "group/project:docs/runbook.md@main",
    hint: "Or paste the file's address from your browser. The branch is optional.",
    server: "https://git.example.com",
    pasted: /^(https:\/\/(www\.)?)?gitlab\.com\/|^https?:\/\/.+\/-\/(blob|raw|blame|edit)\//,
  },
  notion: {
    title: "Notion",
    example: "https://www.notion.so/Runbooks-…",
    hint: "A page's link or id, with the pages under it. Share it with the organisation's integration first.",
    pasted: /^(https:\/\/)?((www\.)?notion\.so|app\.notion\.com|[\w-]+\.notion\.site)\//,
  },
  gdrive: {
    title: "Drive",
    example: "https://drive.google.com/drive/folders/…",
    hint: "The link or id of a Google Doc, a file or a folder. Share it with the organisation's service account first.",
    pasted: /^(https:\/\/)?(docs|drive)\.google\.com\/(?!.*\/d\/e\/)/,
  },
  s3: {
    title: "S3",
    example: "bucket/runbooks/",
    hint: "An object, or a prefix that ends with a slash, which is read like a folder.",
    server: "https://s3.example.com",
    pasted: /^s3:\/\/|^https:\/\/([^/]+\.)?(s3(?![.-]website)[^/]*\.amazonaws\.com|console\.aws\.amazon\.com\/s3)\//,
  },
  https: {
    title: "HTTPS",
    example: "https://example.com/runbook.txt",
    hint: "Any address that serves text, a PDF or a Word file.",
  },
  folder: {
    title: "Folder",
    example: "/srv/notes",
    hint: "A folder or Obsidian library on the daemon's machine, under a root that the operator allowed.",
    pasted: /^\//,
  },
};

/** An unknown site is HTTPS, unless the person has said what kind of server it is. */
function kindOf(reference, chosen, byHand) {
  const known = Object.keys(VAULT_KINDS).find((kind) => VAULT_KINDS[kind].pasted?.test(reference));
  if (known) return known;
  const selfHosted = byHand && VAULT_KINDS[chosen].server;
  return /^https?:\/\/[^/]+\//i.test(reference) && !selfHosted ? "https" : chosen;
}

export function addVault(changed) {
  const kinds = segments(
    "kind",
    "Kind",
    Object.entries(VAULT_KINDS).map(([kind, { title }]) => [kind, title]),
    "github",
  );
  const reference = input("reference", { required: true, autofocus: true });
  const hint = h("span");
  const baseUrl = input("baseUrl");
  const server = field("Self-hosted server", baseUrl);
  const picker = agentPicker();

  function describe(kind) {
    reference.placeholder = VAULT_KINDS[kind].example;
    fill(hint, VAULT_KINDS[kind].hint);
    server.hidden = !VAULT_KINDS[kind].server;
    baseUrl.placeholder = `Optional: ${VAULT_KINDS[kind].server}`;
  }
  let byHand = false;
  kinds.addEventListener("click", () => (byHand = true));
  kinds.addEventListener("change", (event) => describe(event.target.value));
  reference.addEventListener("input", () => {
    const kind = kindOf(reference.value.trim(), kinds.querySelector(":checked").value, byHand);
    kinds.querySelector(`[value=${kind}]`).checked = true;
    describe(kind);
  });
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
    async submit({ kind, reference, label, baseUrl }) {
      const source = { kind, reference: reference.trim(), label, baseUrl: server.hidden ? null : baseUrl.trim() };
      const request = present({ ...source, agents: picker.agents() });
      // Adding a source again returns the first one.
      const { vaults = [] } = await get("vaults");
      const { vault } = await post("vaults", request);
      return { vault, isNew: !vaults.some(({ id }) => id === vault.id) };
    },
    done({ vault, isNew }) {
      const outcome = isNew ? "Vault added" : `That vault was there already, as “${vault.label}”`;
      toast(vault.error ? `${outcome}, but fetching it failed: ${vault.error}` : `${outcome}.`, {
        failed: Boolean(vault.error),
        notable: !isNew,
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
