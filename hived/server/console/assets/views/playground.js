// The recall playground: asks as an agent would, and shows the payload within its budget.

import { post, present } from "../api.js";
import { badge, copyButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, field, form, input, numberInput, select, submitButton } from "../ui/form.js";
import { count, duration, memories, number, percent } from "../ui/format.js";
import { card, empty, heading, verbatim } from "../ui/surfaces.js";
import { agentInput, knownAgents } from "./agents.js";
import { candidatesCard } from "./candidates.js";
import { KINDS, labelled } from "./memory-labels.js";

const SCOPES = [
  ["org", "Organisation"],
  ["agent", "This agent only"],
  ["knowledge_base", "Resolutions only"],
];
const EMPTY_REASONS = {
  nothing_relevant: ["Nothing relevant", "No memory bears on this, so the agent's prompt gets nothing."],
  budget_too_small: ["The budget is too small", "Some memories are relevant, but none of them fits."],
};

export function playgroundView() {
  const result = h(
    "div",
    h(
      "div.card",
      empty(
        "playground",
        "Ask something",
        "You will see the payload that an agent would get, and why each memory was kept or cut.",
      ),
    ),
  );
  const spoken = h("p.unseen", { role: "status" });
  const [agent, suggestions] = agentInput(knownAgents(), { placeholder: "None" });
  const question = h("textarea.question", {
    name: "q",
    rows: 1,
    required: true,
    "aria-keyshortcuts": "/",
    placeholder: "A task, a question or a pasted log",
  });
  const body = [
    field("Question", question),
    h(
      "div.columns",
      field("Budget (tokens)", numberInput("budget", { min: 1, required: true, value: 1500 })),
      field("Scope", select("scope", SCOPES)),
      field("Agent", agent),
      field("Project", input("sourceRef", { placeholder: "Any" })),
      field("Type", select("kind", [["", "Any"], ...KINDS])),
      h(
        "div.vault-budget",
        field("Vault budget", numberInput("vaultBudget", { min: 1, placeholder: "First 3 sources" })),
      ),
    ),
    suggestions,
  ];
  const footer = [
    h("div.options", checkbox("vaults", "Add vaults"), checkbox("omitCritical", "Critical memories only if relevant")),
    h("span.hint.shortcut", h("kbd", "Ctrl"), h("kbd", "Enter")),
    submitButton("Recall"),
  ];

  async function recall({ vaults, vaultBudget, kind, ...rest }) {
    const request = present({
      ...rest,
      kinds: kind && [kind],
      vaultBudget: vaults ? vaultBudget : null,
      explain: true,
    });
    const reply = await post(vaults ? "context" : "recall", request).catch((error) => {
      // The last answer must not pass for this question's.
      fill(result);
      throw error;
    });
    fill(result, h("div.results", payloadCard(reply, request.budget, vaults), candidatesCard(reply.explanation ?? {})));
    fill(spoken, `Recalled ${memories(reply.memoryIds.length)}.`);
  }

  return [
    heading("Playground", "Recall as an agent would, and see why each memory was kept or cut."),
    h("div.card.padded.ask", form(body, footer, recall)),
    spoken,
    result,
  ];
}

function payloadCard(reply, budget, withVaults) {
  const text = verbatim(reply.payload.split(/(?<=\n)(?=\[)/).map((entry) => h("span.entry", labelled(entry))));
  const notes = [
    reply.criticalOmitted > 0 && badge(`${number(reply.criticalOmitted)} critical did not fit`, "bad"),
    withVaults && badge(`${count(reply.vaultsAttached, "vault")} in ${count(reply.vaultTokens, "more token")}`, "blue"),
    reply.vaultsOmitted > 0 && badge(`${count(reply.vaultsOmitted, "vault")} left out`),
  ].filter(Boolean);
  return card(
    "Payload",
    reply.payload && copyButton(text),
    budgetBar(reply, budget),
    notes.length > 0 && h("div.notes", notes),
    reply.emptyReason && empty("search", ...EMPTY_REASONS[reply.emptyReason]),
    reply.payload && text,
    stages(reply.explanation?.stageMs),
  );
}

/** One segment for each entry, in the payload's order. */
function budgetBar({ tokens = 0, memoryIds, explanation }, budget) {
  const sizes = new Map(explanation?.candidates?.map(({ id, tokens }) => [id, tokens]));
  const range = { "aria-valuemin": 0, "aria-valuemax": budget, "aria-valuenow": tokens };
  return h(
    "div.budget",
    h(
      "p",
      h("strong", number(tokens)),
      ` of ${count(budget, "token")}`,
      h("span", `${memories(memoryIds.length)} · ${percent(tokens / budget)}`),
    ),
    h(
      "div.bar",
      { role: "meter", "aria-label": "Budget used", ...range, "--share": tokens / budget },
      h(
        "div",
        memoryIds.map((id) => h("i", { "--tokens": sizes.get(id) ?? 1 })),
      ),
    ),
  );
}

function stages(stageMs = {}) {
  const slowestFirst = Object.entries(stageMs).sort(([, a], [, b]) => b - a);
  return h(
    "div.card-foot",
    slowestFirst.map(([stage, ms]) => h("span", `${stage} `, h("strong", duration(ms / 1000)))),
  );
}
