// Why each memory that a recall weighed was kept or cut.

import { may } from "../caller.js";
import { badge, button, meter } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { count, decimal, number, percent } from "../ui/format.js";
import { card, empty } from "../ui/surfaces.js";
import { labelled } from "./memory-labels.js";
import { confirmLink } from "./memory-links.js";

const CUT_SHOWN = 5;
const REASONS = {
  relevant: ["good", "Relevant to the question"],
  later: ["blue", "Later: it may update one above"],
  maybe: ["honey", "Maybe: close, but no firm match"],
  time: ["good", "From the time that the question names"],
  profile: ["good", "Part of the user's profile"],
  neighbour: ["good", "Written next to a match"],
  critical: ["good", "Critical, so always included"],
  irrelevant: ["plain", "Not relevant enough"],
  outranked: ["plain", "Outranked by better matches"],
  over_budget: ["honey", "Relevant, but over the budget"],
};

/** `changed` is called when one memory has been made to replace another. */
export function candidatesCard({ memoryIds, explanation = {} }, changed) {
  const { candidates = [], threshold = 0, searched, plan } = explanation;
  // In the payload's order, where a follow-up comes after the memory that it may update.
  const kept = memoryIds.flatMap((id) => candidates.filter((candidate) => candidate.id === id));
  const cut = candidates.filter((candidate) => !candidate.kept);
  const top = Math.max(1, threshold, ...candidates.map(({ relevance = 0 }) => relevance));
  const rows = (some) => some.map((candidate) => row(candidate, threshold, top, changed));
  const list = h("ol.rows.candidates", { tabindex: -1 }, rows([...kept, ...cut.slice(0, CUT_SHOWN)]));
  const more = button(`Show ${number(cut.length - CUT_SHOWN)} more`, showAll, { look: "quiet" });

  function showAll() {
    list.append(...rows(cut.slice(CUT_SHOWN)));
    list.focus({ preventScroll: true });
    more.remove();
  }

  return card(
    "Candidates",
    h("span.hint", `${number(kept.length)} kept · ${number(cut.length)} cut`),
    candidates.length ? list : empty("memories", "No candidates", "No memory passes these filters."),
    h(
      "div.card-foot",
      h("span", `${count(searched, "passage")} searched`, plan && ` by ${plan}`),
      candidates.length > 0 && h("span", "the best must reach ", h("strong", decimal(threshold)), " (the tick)"),
      cut.length > CUT_SHOWN && h("div.actions", more),
    ),
  );
}

function row(candidate, threshold, top, changed) {
  const { entry, kept, reason, surplus, follows, relevance = 0, similarity, coverage, bm25, score, tokens } = candidate;
  const [tone, why] = REASONS[reason] ?? ["plain", reason];
  const confirm = () => confirmLink(candidate, { id: follows }, changed);
  const figures = [
    ["meaning", decimal(similarity)],
    ["words", percent(coverage)],
    ["BM25", decimal(bm25)],
    ["rank score", decimal(score)],
    ["tokens", number(tokens)],
  ];
  return h(
    "li",
    { class: kept ? "kept" : "cut", "data-follows": kept && Boolean(follows) },
    h(
      "div.inline",
      badge(kept ? "Kept" : "Cut", tone, kept ? "check" : "close"),
      h("span.why", why, surplus && "; repeats a better one"),
      h(
        "span.gauge",
        { title: "Relevance" },
        meter(relevance / top, tone, threshold / top),
        h("span.unseen", "relevance"),
        decimal(relevance),
      ),
    ),
    h("p.content", labelled(entry)),
    h(
      "p.figures",
      figures.map(([name, value]) => h("span", `${name} `, h("strong", value))),
    ),
    kept && follows && may("contributor") && button("It replaces the earlier one", confirm),
  );
}
