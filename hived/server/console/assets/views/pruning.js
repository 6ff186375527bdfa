// The pruning rules, and a pass that shows what it would take before it takes it.

import { ask, get, patch, post } from "../api.js";
import { may } from "../caller.js";
import { button } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, form, numberInput, submitButton, values } from "../ui/form.js";
import { count, memories, number } from "../ui/format.js";
import { card, region } from "../ui/surfaces.js";
import { toast } from "../ui/toast.js";
import { quoted } from "./memory-labels.js";

const RULES = [
  ["minImportance", "Minimum importance", "Anything below it is pruned.", { min: 1, max: 10 }],
  ["lowDays", "Importance 1–3", "Days unused. 0 means for ever."],
  ["mediumDays", "Importance 4–6", "Days unused."],
  ["highDays", "Importance 7–9", "Days unused."],
  ["archiveDays", "Keep when pruned", "Days until it is erased. 0 means for ever."],
];
const ABOUT =
  "A memory is used when it is written, restored or recalled. Importance 10 is never pruned. What is pruned can be restored until it is erased, which for an expired memory is after 30 days.";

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
  if (!may("admin")) return h("div.fields", h("p.hint", ABOUT), rules);

  // Only these are sent, so that another admin's changes to the rest stand.
  const edited = () => Object.fromEntries(Object.entries(values(rules)).filter(([name, n]) => n !== saved[name]));

  async function save(changes) {
    const before = { ...saved, ...changes };
    saved = await patch("settings", changes);
    const others = RULES.filter(([name]) => saved[name] !== before[name]);
    for (const [name] of others) element.elements[name].value = saved[name];
    const note = others.length
      ? ` Someone else had changed ${others.map(([, label]) => `“${label}”`).join(", ")}.`
      : "";
    toast(`Settings saved.${note}`, { notable: others.length > 0 });
  }

  function submit() {
    const changes = edited();
    if (!Object.keys(changes).length) return toast("Nothing was changed.");
    const erasesSooner = changes.archiveDays > 0 && !(saved.archiveDays > 0 && saved.archiveDays < changes.archiveDays);
    if (!erasesSooner) return save(changes);
    confirmDialog({
      title: `Erase pruned memories after ${count(changes.archiveDays, "day")}?`,
      warning: h("p", "Those that were pruned longer ago than that go for good in the next pass."),
      action: "Save",
      submit: () => save(changes),
      done() {},
    });
  }

  function pruneBySavedRules() {
    if (Object.keys(edited()).length) throw new Error("Save the changed rules first.");
    return pruneNow();
  }

  const footer = [button("Prune now", pruneBySavedRules), submitButton("Save")];
  const element = form([h("p.hint", ABOUT), rules], footer, submit);
  return element;
}

async function pruneNow() {
  const { pruned = 0, erased = 0, reasons, sample = [], previewToken } = await ask("memories:prune", { dryRun: true });
  if (!pruned && !erased) return toast("Nothing is due for pruning.");
  const why = Object.entries(reasons ?? {})
    .map(([reason, n]) => `${number(n)} ${reason}`)
    .join(", ");
  confirmDialog({
    title: pruned ? `Prune ${memories(pruned)}?` : `Erase ${memories(erased)}?`,
    warning: [
      pruned > 0 && [
        h("p", `${why}. They can be restored.`, sample.length < pruned && ` These are the first ${sample.length}.`),
        h(
          "div.sample",
          { tabindex: 0 },
          sample.map((memory) => quoted(memory)),
        ),
      ],
      erased > 0 && h("p", `This pass also erases ${memories(erased)} that were pruned long ago, for good.`),
    ],
    action: "Prune",
    submit: () => post("memories:prune", { previewToken }),
    done(reply) {
      const spared = pruned - (reply.pruned ?? 0);
      const notes = [reply.erased && ` Erased ${number(reply.erased)}.`, spared && ` ${number(spared)} no longer due.`];
      toast(`Pruned ${memories(reply.pruned)}.${notes.filter(Boolean).join("")}`);
    },
  });
}
