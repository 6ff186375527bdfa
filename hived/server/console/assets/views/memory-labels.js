// How a memory's kind, importance and state look, wherever it is shown.

import { badge, meter } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { excerpt } from "../ui/format.js";

const KIND_TONES = {
  resolution: "good",
  command: "teal",
  context: "blue",
  learning: "honey",
  error: "bad",
  decision: "violet",
  handoff: "plain",
};
const STATE_TONES = { current: "good", pruned: "honey" };

export const KINDS = Object.keys(KIND_TONES);

export const kindBadge = ({ kind }) => badge(kind, KIND_TONES[kind]);
export const stateBadge = ({ state }) => badge(state, STATE_TONES[state]);

export const importance = ({ importance }) =>
  h(
    "span.gauge",
    meter(importance / 10, importance === 10 ? "bad" : "honey"),
    importance === 10 ? "critical" : importance,
  );

export const quoted = ({ content }) => h("blockquote.content", excerpt(content, 300));

/** A payload's entry, unchanged, with its `[kind agent date]` label in the kind's colour. */
export function labelled(entry) {
  const [label = "", kind] = entry.match(/^\[(\w+)[^\]\n]*\]/) ?? [];
  return [
    h("span.label", { "data-tone": KINDS.includes(kind) ? KIND_TONES[kind] : "plain" }, label),
    entry.slice(label.length),
  ];
}
