// What was typed into each view's fields, so that it is there on coming back. It lasts until a reload or signing out.

import { values } from "./form.js";

const kept = new Map();

export const forgetKept = () => kept.clear();

/** Fills the element's fields as they were last left under this name, and keeps each change. Returns the element. */
export function keepValues(name, element) {
  const earlier = kept.get(name) ?? {};
  for (const control of element.querySelectorAll("[name]")) {
    if (!(control.name in earlier)) continue;
    const value = earlier[control.name];
    if (control.type === "checkbox") control.checked = value;
    else if (control.type === "radio") control.checked = control.value === value;
    else control.value = value ?? "";
  }
  element.addEventListener("input", () => kept.set(name, values(element)));
  return element;
}
