// Choosing agents and users. Those that have memories are offered, and any other name can be typed.

import { get } from "../api.js";
import { Refusal } from "../refusal.js";
import { button } from "../ui/controls.js";
import { fill, h, newId } from "../ui/dom.js";
import { checkbox, input, segments } from "../ui/form.js";

const MOST_OFFERED = 40;

const namesOf = (counts = {}) => Object.keys(counts).filter(Boolean).sort();

// Suggestions are a convenience: a name can be typed without them, and a daemon that is down shows on submitting.
export const knownNames = () => get("stats").catch(() => ({}));

/** A field for an "agent" or a "user", and its suggestions from `known`, a promise of stats. Place both. */
export function nameInput(name, known, attributes) {
  const suggestions = h("datalist", { id: newId() });
  known.then((stats) => suggestions.append(...namesOf(stats[`${name}s`]).map((value) => h("option", { value }))));
  return [input(name, { list: suggestions.id, ...attributes }), suggestions];
}

/** Everyone, or some agents. The element's `agents()` gives the list in the API's form, where empty means everyone. */
export function agentPicker(initial = []) {
  const chosen = new Set(initial);
  let names = initial;
  const search = input("agents", {
    "aria-label": "Find or add an agent",
    placeholder: "Find or add an agent",
    oninput: draw,
    onkeydown,
  });
  const list = h("div.chips");
  const some = h("div.some.field", h("div.inline", search, button("Add", add)), list);
  const audience = segments(
    "audience",
    "Who gets it",
    [
      ["all", "Everyone"],
      ["some", "Chosen agents"],
    ],
    initial.length ? "some" : "all",
  );
  const element = h("fieldset.picker", h("legend", "Who gets it"), audience, some);

  function draw() {
    const text = search.value.trim().toLowerCase();
    const offered = names.filter((name) => name.toLowerCase().includes(text)).slice(0, MOST_OFFERED);
    const chip = (name) => checkbox(null, name, { checked: chosen.has(name), onchange: () => toggle(name) });
    const shown = [...new Set([...chosen, ...offered])].sort();
    fill(list, shown.length ? shown.map(chip) : h("p.hint", "Type agents' names, with commas between."));
  }

  function toggle(name) {
    if (!chosen.delete(name)) chosen.add(name);
    // The text was a search, and is not another agent's name.
    search.value = "";
  }

  function add() {
    const text = search.value.trim();
    const typed = names.includes(text) ? [text] : text.split(/[,;]/).map((name) => name.trim());
    for (const name of typed.filter(Boolean)) chosen.add(name);
    search.value = "";
    draw();
  }

  function onkeydown(event) {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  }

  element.agents = () => {
    if (audience.querySelector(":checked").value === "all") return [];
    add();
    // An empty list would give the source to everyone, which is the opposite of what was asked.
    if (!chosen.size) throw new Refusal("agents", "Choose or add at least one agent, or give the source to everyone.");
    return [...chosen];
  };
  knownNames().then(({ agents }) => {
    names = [...new Set([...initial, ...namesOf(agents)])];
    draw();
  });
  draw();
  return element;
}
