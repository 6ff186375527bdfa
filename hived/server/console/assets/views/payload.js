// A recall's payload, within its budget.

import { badge, copyButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { count, duration, memories, number, percent } from "../ui/format.js";
import { card, empty, verbatim } from "../ui/surfaces.js";
import { labelled } from "./memory-labels.js";

const EMPTY_REASONS = {
  nothing_relevant: ["Nothing relevant", "No memory bears on this, so the agent's prompt gets nothing."],
  budget_too_small: ["The budget is too small", "Some memories are relevant, but none of them fits."],
};
// The same reasons, when vaults gave the payload its text.
const ONLY_VAULTS = {
  nothing_relevant: "No memory bears on this: all is from vaults",
  budget_too_small: "No memory fits the budget: all is from vaults",
};

export function payloadCard(reply, budget, withVaults) {
  const text = verbatim(reply.payload.split(/(?<=\n)(?=\[)/).map((entry) => h("span.entry", labelled(entry))));
  const notes = [
    reply.payload && reply.emptyReason && badge(ONLY_VAULTS[reply.emptyReason], "honey"),
    reply.criticalOmitted > 0 && badge(`${number(reply.criticalOmitted)} critical did not fit`, "bad"),
    withVaults && badge(`${count(reply.vaultsAttached, "vault")} in ${count(reply.vaultTokens, "more token")}`, "blue"),
    reply.vaultsOmitted > 0 && badge(`${count(reply.vaultsOmitted, "vault")} left out`),
  ].filter(Boolean);
  return card(
    "Payload",
    reply.payload && copyButton(text),
    budgetBar(reply, budget),
    notes.length > 0 && h("div.notes", notes),
    reply.payload ? text : empty("search", ...EMPTY_REASONS[reply.emptyReason]),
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
