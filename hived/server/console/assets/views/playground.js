// The recall playground: asks as an agent would, and shows the payload and what was weighed for it.

import { ask, present } from "../api.js";
import { caller } from "../caller.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, field, form, input, numberInput, select, submitButton } from "../ui/form.js";
import { memories } from "../ui/format.js";
import { keepValues } from "../ui/kept.js";
import { empty, heading } from "../ui/surfaces.js";
import { knownNames, nameInput } from "./agents.js";
import { candidatesCard } from "./candidates.js";
import { KINDS } from "./memory-labels.js";
import { metadataInput, metadataPairs } from "./metadata-filter.js";
import { payloadCard } from "./payload.js";

const SCOPES = [
  ["org", "Organisation"],
  ["agent", "This agent only"],
  ["knowledge_base", "Resolutions only"],
];
const INVITATION = [
  "Ask something",
  "You will see the payload that an agent would get, and why each memory was kept or cut.",
];

export function playgroundView() {
  const result = h("div.region", h("div.card", empty("playground", ...INVITATION)));
  const spoken = h("p.unseen", { role: "status" });
  const footer = [
    h("div.options", checkbox("vaults", "Add vaults"), checkbox("omitCritical", "Critical memories only if relevant")),
    h("span.hint.shortcut", h("kbd", "Ctrl"), h("kbd", "Enter")),
    submitButton("Recall"),
  ];
  const element = keepValues("playground", form(fields(), footer, recall));
  const { vaults, vaultBudget } = element.elements;
  // Disabled, and not only hidden: the browser will not submit a form that has a wrong value in a hidden field.
  const offerVaultBudget = () => (vaultBudget.disabled = !vaults.checked);
  vaults.addEventListener("change", offerVaultBudget);
  offerVaultBudget();
  const more = element.querySelector("details");
  more.open = [...more.querySelectorAll("input")].some((box) => (box.type === "checkbox" ? box.checked : box.value));

  async function recall({ vaults, kinds, metadata, user, ...rest }) {
    // The last answer must not pass for this question's.
    result.ariaBusy = "true";
    try {
      const filters = { kinds: kinds && [kinds], metadata: metadataPairs(metadata), user: user.trim() };
      const reply = await ask(vaults ? "context" : "recall", present({ ...rest, ...filters, explain: true }));
      const candidates = candidatesCard(reply, () => element.requestSubmit());
      fill(result, h("div.results", payloadCard(reply, rest.budget, vaults), candidates));
      fill(spoken, `Recalled ${memories(reply.memoryIds.length)}.`);
    } catch (error) {
      fill(result);
      throw error;
    } finally {
      result.ariaBusy = null;
    }
  }

  return [
    heading("Playground", "Recall as an agent would, and see why each memory was kept or cut."),
    h("div.card.padded.ask", element),
    spoken,
    result,
  ];
}

function fields() {
  const known = knownNames();
  const [user, users] = nameInput("user", known, { placeholder: "None", value: caller.key.user });
  const [agent, agents] = nameInput("agent", known, { placeholder: "None" });
  const question = h("textarea.question", {
    name: "q",
    rows: 1,
    required: true,
    "aria-keyshortcuts": "/",
    placeholder: "A task, a question or a pasted log",
  });
  const vaultBudget = numberInput("vaultBudget", { min: 1, placeholder: "First 3 sources" });
  return [
    field("Question", question),
    h(
      "div.columns",
      field("Budget (tokens)", numberInput("budget", { min: 1, required: true, value: 1500 })),
      field("Scope", select("scope", SCOPES)),
      field("User", user),
      field("Agent", agent),
      field("Project", input("sourceRef", { placeholder: "Any" })),
      field("Type", select("kinds", [["", "Any"], ...KINDS])),
      h("div.vault-budget", field("Vault budget", vaultBudget)),
    ),
    h(
      "details.more",
      h("summary", "More options"),
      h(
        "div.columns",
        field("Metadata", metadataInput()),
        field("Most entries", numberInput("limit", { min: 1, placeholder: "Any" })),
        field("Profile budget", numberInput("profileBudget", { placeholder: "0" })),
        field("Time zone", input("timeZone", { placeholder: "UTC" })),
      ),
      h(
        "div.options",
        checkbox("includeShared", "Also memories of no project or agent"),
        checkbox("strict", "Firm matches only"),
      ),
    ),
    users,
    agents,
  ];
}
