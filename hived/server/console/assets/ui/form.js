// Forms and their labelled fields. The browser checks what it can; the daemon's refusals appear in the form.

import { whileBusy } from "./controls.js";
import { fill, h, newId } from "./dom.js";
import { problem } from "./surfaces.js";

export function field(label, control, hint) {
  control.id = newId();
  const help = hint && h("p.hint", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

export const numberInput = (name, attributes) =>
  input(name, { type: "number", min: 0, max: 2 ** 31 - 1, ...attributes });

/** `choices` are values, or [value, label] pairs. */
export function select(name, choices, attributes) {
  const options = choices
    .map((choice) => [choice].flat())
    .map(([value, label = value]) => h("option", { value }, label));
  return h("select", { name, ...attributes }, options);
}

export const checkbox = (name, label, attributes) =>
  h("label.check", h("input", { type: "checkbox", name, ...attributes }), h("span", label));

/** One of a few, side by side. `choices` are [value, label] pairs. */
export const segments = (name, legend, choices, chosen) =>
  h(
    "div.segments",
    { role: "radiogroup", "aria-label": legend },
    choices.map(([value, label]) =>
      h("label", h("input", { type: "radio", name, value, checked: value === chosen }), label),
    ),
  );

export const submitButton = (label, look = "primary") =>
  h("button.button", { type: "submit", "data-look": look }, label);

/** The named fields' values: numbers from number fields (null when empty), booleans from checkboxes, otherwise text. */
export function values(element) {
  const read = ({ type, value, checked }) => {
    if (type === "checkbox") return checked;
    if (type === "number") return value === "" ? null : Number(value);
    return value;
  };
  const named = [...element.querySelectorAll("[name]:not([type=radio]:not(:checked))")];
  return Object.fromEntries(named.map((control) => [control.name, read(control)]));
}

/** `submit` is given the values. If it fails, its message appears above the footer and the input stays. */
export function form(body, footer, submit) {
  const refusal = h("div.refusal");
  const element = h("form", { onsubmit }, body, refusal, h("div.actions", footer));

  function onsubmit(event) {
    event.preventDefault();
    fill(refusal);
    const control = element.querySelector("[type=submit]");
    whileBusy(
      control,
      () => submit(values(element)),
      (message) => fill(refusal, problem(message)),
    );
  }

  // Enter makes a new line in a text area, so there it takes a modifier to submit.
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  return element;
}
