// Memories that may be out of date because of a later one. Only a person's word makes one replace the other.

import { get, patch, path, post } from "../api.js";
import { may } from "../caller.js";
import { button, iconButton } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { card, region } from "../ui/surfaces.js";
import { toast } from "../ui/toast.js";
import { DEFAULT_IMPORTANCE, summary } from "./memory-labels.js";

/** What the newer one takes over: a key, so that the next write under it finds it, and an importance. */
function inherited(newer, older) {
  const takesImportance = newer.importance === DEFAULT_IMPORTANCE && older.importance !== DEFAULT_IMPORTANCE;
  return {
    ...(older.key && !newer.key && { key: older.key }),
    ...(takesImportance && { importance: older.importance }),
  };
}

const listed = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => `${name} ${value}`)
    .join(" and ");

async function supersede(newer, older) {
  const stands = await post(path`memories/${newer.id}/supersede`, { supersedes: older.id });
  const fields = inherited(stands, older);
  const done = "The older memory is superseded.";
  if (!listed(fields)) return toast(done);
  await patch(path`memories/${stands.id}`, { ...fields, expectedUpdateTime: stands.updateTime }).then(
    () => toast(`${done} The newer one keeps its ${listed(fields)}.`),
    (error) => toast(`${done} Its ${listed(fields)} could not be kept. ${error.message}`, { failed: true }),
  );
}

const whole = ({ id }) => get(path`memories/${id}`);

/** Shows both memories as they are now, and asks. Each of the two needs only an `id`. */
export async function confirmLink(later, earlier, changed) {
  const [newer, older] = await Promise.all([later, earlier].map(whole));
  const kept = listed(inherited(newer, older));
  confirmDialog({
    title: "Replace the older memory?",
    warning: [
      h("div.linked", h("strong", "Older"), summary(older)),
      h("div.linked", h("strong", "Newer"), summary(newer)),
      h("p", "The older one leaves recalls, and stays in the history.", kept && ` The newer one keeps its ${kept}.`),
    ],
    action: "Supersede",
    submit: () => supersede(newer, older),
    done: changed,
  });
}

const offer = (memory, action) => h("li.offer", summary(memory), may("contributor") && action);

/** Offers to let a memory that was just added replace one of the `similar` ones in its reply. */
export function similarNotice({ memory, similar }, changed, dismiss) {
  const replace = (older) => button("Supersede", () => supersede(memory, older).then(changed));
  return card(
    "Does it replace one of these?",
    iconButton("close", "Keep them all", dismiss),
    region(
      () => Promise.all(similar.map(whole)),
      (all) =>
        h(
          "ul.rows",
          all.map((older) => offer(older, replace(older))),
        ),
    ),
  );
}

/** For a memory's details: the later ones that may update it, and the earlier ones that it may update. */
export function links(memory, changed) {
  const section = (title, others, label, confirm) =>
    others.length > 0 && [
      h("h3", title),
      h(
        "ul.links",
        { "aria-label": title },
        others.map((other) =>
          offer(
            other,
            button(label, () => confirm(other)),
          ),
        ),
      ),
    ];
  return region(
    () => get(path`memories/${memory.id}/links`),
    ({ later = [], earlier = [] }) => [
      section("May be updated by", later, "It replaces this", (other) => confirmLink(other, memory, changed)),
      section("May update", earlier, "This replaces it", (other) => confirmLink(memory, other, changed)),
    ],
  );
}
