// Tables, and paging through a list by its tokens.

import { iconButton } from "./controls.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { region } from "./surfaces.js";

/** `columns` are [title, cell(row), class]. On a narrow screen each row becomes a card, labelled from the titles. */
export function table(columns, rows) {
  const header = ([title, , kind]) =>
    h("th", { scope: "col", class: kind }, kind === "buttons" ? h("span.unseen", title) : title);
  const cells = (row) => columns.map(([title, cell, kind]) => h("td", { "data-label": title, class: kind }, cell(row)));
  return h(
    "table",
    h("thead", h("tr", columns.map(header))),
    h(
      "tbody",
      rows.map((row) => h("tr", { "data-row": row.id ?? row.name }, cells(row))),
    ),
  );
}

export const faint = (text) => h("span.faint", text);

/**
 * A region over `load(pageToken)`, whose reply lists its rows in `listName`. It shows `render(rows, reply)`.
 * Its `restart` goes back to page one.
 */
export function pages(listName, load, render) {
  let trail = [{ token: "", skipped: 0 }];

  async function loadPage() {
    const asked = trail;
    const reply = await load(asked.at(-1).token);
    const rows = reply[listName] ?? [];
    if (rows.length || asked.length === 1 || asked !== trail) return { ...reply, rows };
    // The last row of a later page was removed.
    trail = trail.slice(0, -1);
    return loadPage();
  }

  async function turnTo(newTrail) {
    trail = newTrail;
    await element.refresh();
  }

  function pager({ rows, nextPageToken }) {
    const shown = trail;
    const { skipped } = shown.at(-1);
    const following = { token: nextPageToken, skipped: skipped + rows.length };
    const turn = (newTrail) => () => turnTo(newTrail).then(() => element.scrollIntoView({ block: "start" }));
    return h(
      "div.pager",
      `${number(skipped + 1)}–${number(following.skipped)}`,
      iconButton("previous", "Previous page", turn(shown.slice(0, -1)), { disabled: shown.length === 1 }),
      iconButton("next", "Next page", turn([...shown, following]), { disabled: !nextPageToken }),
    );
  }

  const element = region(loadPage, (page) => [
    render(page.rows, page),
    (page.nextPageToken || trail.length > 1) && pager(page),
  ]);
  element.restart = () => turnTo(trail.slice(0, 1));
  return element;
}
