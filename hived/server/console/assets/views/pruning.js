// The pruning rules, and a pass that shows what it would take before it takes it.

import { get, patch, post } from "../api.js";
import { may } from "../caller.js";
import { button } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, form, numberInput, submitButton, values } from "../ui/form.js";
import { memories, number } from "../ui/format.js";
import { card, region } from "../ui/surfaces.js";
import { toast } from "../ui/toast.js";
import { quoted } from "./memory-labels.js";

const RULES = [
  ["minImportance", "Minimum importance", "Anything below it is pruned.", { min: 1, max: 10 }],
  ["lowDays", "Importance 1–3", "Days unused. 0 means for ever."],
  ["mediumDays", "Importance 4–6", "Days unused."],
  ["highDays", "Importance 7–9", "Days unused."],
];

export const pruningCard = () =>
  card(
    "Pruning",
    null,
    h(
      "div.padded",
      region(() => get("settings"), rulesForm),
    ),
  );

function rulesForm(saved) {
  const rule = ([name, label, hint, range]) =>
    field(label, numberInput(name, { value: saved[name], required: true, readonly: !may("admin"), ...range }), hint);
  const rules = h("div.columns", RULES.map(rule));
  const about = h(
    "p.hint",
    "A memory is used when it is written, restored or recalled. Importance 10 is never pruned, and what is pruned can be restored for 30 days.",
  );
  if (!may("admin")) return h("div.fields", about, rules);

  function pruneBySavedRules() {
    if (Object.entries(values(rules)).some(([name, value]) => value !== saved[name]))
      throw new Error("Save the changed rules first.");
    return pruneNow();
  }

  return form([about, rules], [button("Prune now", pruneBySavedRules), submitButton("Save")], async (entered) => {
    saved = await patch("settings", entered);
    toast("Settings saved.");
  });
}

async function pruneNow() {
  const { pruned, reasons, sample } = await post("memories:prune", { dryRun: true });
  if (!pruned) return toast("Nothing is due for pruning.");
  const why = Object.entries(reasons)
    .map(([reason, n]) => `${number(n)} ${reason}`)
    .join(", ");
  confirmDialog({
    title: `Prune ${memories(pruned)}?`,
    warning: [
      h(
        "p",
        `${why}. They can be restored for 30 days.`,
        sample.length < pruned && ` These are the first ${sample.length}.`,
      ),
      h("div.sample", { tabindex: 0 }, sample.map(quoted)),
    ],
    action: "Prune",
    submit: () => post("memories:prune"),
    done: (reply) => toast(`Pruned ${memories(reply.pruned)}.`),
  });
}
