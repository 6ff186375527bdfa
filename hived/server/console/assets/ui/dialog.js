// Modal dialogs. The browser's own element keeps the focus inside, closes on Escape and gives the focus back.

import { button, copyButton, iconButton } from "./controls.js";
import { h, newId } from "./dom.js";
import { field, form, input, submitButton } from "./form.js";

/** `shape` is wide, or drawer for a panel at the side. */
export function openDialog(title, body, shape) {
  const name = h("h2", { id: newId() }, title);
  const dialog = h(
    "dialog",
    { class: shape, "aria-labelledby": name.id, onclose: () => dialog.remove() },
    h(
      "div.dialog-head",
      name,
      iconButton("close", "Close", () => dialog.close()),
    ),
    h("div.dialog-body", body),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** Stays open until `submit(values)` succeeds. Then it closes, and `done` is given the result. */
export function formDialog({ title, body, action, look, shape, submit, done }) {
  // Enter alone must never destroy anything, so a warning opens with the focus on Cancel.
  const cancel = button("Cancel", () => dialog.close(), { autofocus: look === "danger" });
  const element = form(body, [cancel, submitButton(action, look)], async (values) => {
    const result = await submit(values);
    dialog.close();
    done(result);
  });
  const dialog = openDialog(title, element, shape);
}

/** Asks before a destructive `submit`. With `typed`, that text must be typed first. */
export function confirmDialog({ warning, typed, submit, ...rest }) {
  const proof = typed && field(`Type ${typed} to confirm`, input("typed", { required: true, autofocus: true }));
  formDialog({
    ...rest,
    body: [warning, proof],
    look: "danger",
    submit(values) {
      if (typed && values.typed !== typed) throw new Error(`That is not ${typed}.`);
      return submit();
    },
  });
}

export function secretDialog(title, apiKey) {
  const secret = h("code", apiKey);
  const dialog = openDialog(title, [
    h("p", "Copy it now. Only its hash is stored, so it cannot be shown again."),
    h("div.secret", secret, copyButton(secret)),
    h(
      "div.actions",
      button("Done", () => dialog.close(), { look: "primary" }),
    ),
  ]);
  dialog.querySelector(".secret button").focus();
}
