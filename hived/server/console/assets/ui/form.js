// Forms and their labelled fields. The browser checks what it can; the daemon's refusals appear in the form.

import { whileBusy } from "./controls.js";
import { fill, h, newId } from "./dom.js";
import { problem } from "./surfaces.js";
import { lateFailure } from "./toast.js";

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

/** A moment in the browser's time zone. `utc` turns its value into the API's form. */
export function timeInput(name, timestamp) {
  const time = timestamp && new Date(timestamp);
  const value = time && new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  return input(name, { type: "datetime-local", max: "9999-12-30T00:00", value });
}

export const utc = (localTime) => (localTime ? new Date(localTime).toISOString() : null);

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

/** The enabled fields' values: numbers from number fields (null when empty), booleans from checkboxes, otherwise text. */
export function values(element) {
  const read = ({ type, value, checked }) => {
    if (type === "checkbox") return checked;
    if (type === "number") return value === "" ? null : Number(value);
    return value;
  };
  const named = [...element.querySelectorAll("[name]:enabled:not([type=radio]:not(:checked))")];
  return Object.fromEntries(named.map((control) => [control.name, read(control)]));
}

/**
 * `submit` is given the values. If it fails, the input stays, and the reason appears beside the field at fault or
 * above the footer. If the form has left the page by then, `failedUnseen` is given the error too.
 */
export function form(body, footer, submit, failedUnseen = (error) => lateFailure(error.message)) {
  const refusal = h("div.refusal");
  const element = h("form", { onsubmit }, body, refusal, h("div.actions", footer));
  let withdraw;

  function onsubmit(event) {
    event.preventDefault();
    whileBusy(element.querySelector("[type=submit]"), attempt, refuse);
  }

  function attempt() {
    withdraw?.();
    fill(refusal);
    return submit(values(element));
  }

  function refuse(error) {
    const control = element.querySelector(`[name="${error.field}"]:enabled`);
    control?.closest("details")?.setAttribute("open", "");
    if (control?.closest(".field:not([hidden])")) withdraw = refuseField(control, error);
    else {
      fill(refusal, problem(error.message));
      refusal.scrollIntoView({ block: "nearest" });
    }
    if (!element.checkVisibility()) failedUnseen(error);
  }

  // The browser cannot show its own complaint about a field that is folded away.
  element.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  // Enter makes a new line in a text area, so there it takes a modifier to submit.
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  return element;
}

/** Says what is wrong under the control, and goes there. Returns a function that takes it away, as typing does. */
function refuseField(control, error) {
  // The daemon quotes a choice by its value, as in "use scope `org`".
  const choices = new Map(
    Array.from(control.form.querySelectorAll("select option"), ({ value, text }) => [value, text]),
  );
  const label = control.closest(".field:has(> label), fieldset").firstChild;
  const text = error.beside(label.textContent);
  const reason = text.replace(/`([^`]*)`/g, (_, value) => `“${choices.get(value) ?? value}”`);
  const note = h("p.failure", { role: "alert" }, reason);
  function withdraw() {
    note.remove();
    control.ariaInvalid = null;
  }
  control.after(note);
  control.ariaInvalid = "true";
  control.addEventListener("input", withdraw, { once: true });
  control.focus({ preventScroll: true });
  note.scrollIntoView({ block: "center" });
  return withdraw;
}
