// What views are laid out with: headings, cards, and regions that load, fail or have nothing to show.

import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

export const heading = (title, summary, ...actions) =>
  h("div.heading", h("div", h("h1", title), h("p", summary)), h("div.actions", actions));

export const card = (title, aside, ...body) =>
  h("section.card", { "aria-label": title }, h("div.card-head", h("h2", title), aside), body);

export const empty = (symbol, title, advice, action) =>
  h("div.empty", h("span.cell", icon(symbol)), h("strong", title), h("p", advice), action);

export const problem = (message, action) =>
  h("div.notice", { role: "alert", "data-tone": "bad" }, icon("alert"), h("p", message), action);

/** [term, value] pairs. One without a value is left out. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(([, value]) => value).map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );

/** Text as it is stored, which the keyboard can scroll. */
export const verbatim = (text) => h("pre.verbatim", { tabindex: 0 }, text);

/**
 * An element that shows `render(await load())`, and again on each call of its `refresh`.
 * Only the latest load is ever shown, and the focus stays on the same control of the same row.
 */
export function region(load, render) {
  const element = h(
    "div.region",
    { tabindex: -1 },
    h("div.skeleton", h("span.unseen", "Loading"), h("i"), h("i"), h("i")),
  );
  let latest = 0;

  element.refresh = async () => {
    const mine = ++latest;
    element.ariaBusy = "true";
    const content = await load().then(
      (reply) => mine === latest && render(reply),
      (error) => problem(error.message, button("Try again", element.refresh)),
    );
    if (mine !== latest) return;
    const focused = element.contains(document.activeElement) && identify(document.activeElement);
    fill(element, content);
    element.ariaBusy = null;
    if (!focused) return;
    const same = [...element.querySelectorAll("button:enabled")].find((control) => identify(control) === focused);
    (same ?? element).focus({ preventScroll: true });
  };
  element.refresh();
  return element;
}

const identify = (control) =>
  `${control.closest("[data-row]")?.dataset.row}/${control.ariaLabel ?? control.textContent}`;
