// How a memory's kind, importance and state look, wherever it is shown.

import { badge, meter } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { excerpt, when } from "../ui/format.js";
import { icon } from "../ui/icons.js";

const KIND_TONES = {
  resolution: "good",
  command: "teal",
  context: "blue",
  learning: "honey",
  error: "bad",
  decision: "violet",
  handoff: "plain",
  preference: "teal",
};
const STATE_TONES = { current: "good", pruned: "honey" };

export const KINDS = Object.keys(KIND_TONES);
export const DEFAULT_IMPORTANCE = 5;

export const kindBadge = ({ kind }) => badge(kind, KIND_TONES[kind]);
export const stateBadge = ({ state }) => badge(state, STATE_TONES[state]);

export const importance = ({ importance }) =>
  h(
    "span.gauge",
    meter(importance / 10, importance === 10 ? "bad" : "honey"),
    importance === 10 ? "critical" : importance,
  );

export const quoted = ({ content }, length = 300) => h("blockquote.content", excerpt(content, length));

export const userTag = ({ user }) => user && h("span.user", icon("user"), h("span.unseen", "user "), user);

/** A memory's text, over what tells it from a look-alike. */
export const summary = (memory) =>
  h(
    "div.summary",
    quoted(memory),
    h(
      "div.tags",
      userTag(memory),
      h("span", memory.sourceRef ? `project ${memory.sourceRef}` : "no project"),
      memory.agent && h("span", `agent ${memory.agent}`),
      memory.key && h("span", `key ${memory.key}`),
      h("span", `importance ${memory.importance}`),
      when(memory.writeTime),
    ),
  );

/** A payload's entry, unchanged, with its `[kind agent date]` label in the kind's colour. */
export function labelled(entry) {
  const [label = ""] = entry.match(/^\[\w[^\]\n]*\]/) ?? [];
  const kind = label.split(/\W+/).find((word) => KINDS.includes(word));
  return [h("span.label", { "data-tone": KIND_TONES[kind] ?? "plain" }, label), entry.slice(label.length)];
}
