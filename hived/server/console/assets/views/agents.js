// Choosing agents. Those that have memories are offered, and any other name can be typed.

import { get } from "../api.js";
import { button } from "../ui/controls.js";
import { fill, h, newId } from "../ui/dom.js";
import { checkbox, input, segments } from "../ui/form.js";

const MOST_OFFERED = 40;

export const agentNames = ({ agents = {} }) => Object.keys(agents).filter(Boolean).sort();

// Suggestions are a convenience: a name can be typed without them, and a daemon that is down shows on submitting.
export const knownAgents = () => get("stats").then(agentNames, () => []);

/** A text field that suggests `names`, a promise. It must be placed together with its `suggestions`. */
export function agentInput(names, attributes) {
  const suggestions = h("datalist", { id: newId() });
  names.then((all) =>
    fill(
      suggestions,
      all.map((value) => h("option", { value })),
    ),
  );
  return [input("agent", { list: suggestions.id, ...attributes }), suggestions];
}

/** Everyone, or some agents. The element's `agents()` gives the list in the API's form, where empty means everyone. */
export function agentPicker(initial = []) {
  const chosen = new Set(initial);
  let names = initial;
  const search = input(null, {
    "aria-label": "Find or add an agent",
    placeholder: "Find or add an agent",
    oninput: draw,
    onkeydown,
  });
  const list = h("div.chips");
  const some = h("div.some", h("div.inline", search, button("Add", add)), list);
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
    const chip = (name) =>
      checkbox(null, name, { checked: chosen.has(name), onchange: () => chosen.delete(name) || chosen.add(name) });
    const shown = [...new Set([...chosen, ...offered])].sort();
    fill(list, shown.length ? shown.map(chip) : h("p.hint", "Type an agent's name and press Enter."));
  }

  function add() {
    if (search.value.trim()) chosen.add(search.value.trim());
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
    // An empty list would give the source to everyone, which is the opposite of what was asked.
    if (!chosen.size) throw new Error("Choose or add at least one agent, or give the source to everyone.");
    return [...chosen];
  };
  knownAgents().then((known) => {
    names = [...new Set([...initial, ...known])];
    draw();
  });
  draw();
  return element;
}
