// Modal dialogs. The browser's own element keeps the focus inside, closes on Escape and gives the focus back.

import { Refusal } from "../refusal.js";
import { button, copyButton, iconButton } from "./controls.js";
import { h, newId } from "./dom.js";
import { field, form, input, submitButton } from "./form.js";
import { lateFailure, toast } from "./toast.js";

/** `shape` is wide, or drawer for a panel at the side. With `leave`, Escape and Close call that and do not close. */
export function openDialog(title, body, shape, leave) {
  const name = h("h2", { id: newId() }, title);
  const close = iconButton("close", "Close", leave ?? (() => dialog.close()));
  const dialog = h(
    "dialog",
    { class: shape, "aria-labelledby": name.id, closedby: leave && "none", onclose: () => dialog.remove() },
    h("div.dialog-head", name, close),
    h("div.dialog-body", body),
  );
  // Not the cancel event, which a browser lets a page prevent only once.
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !leave) return;
    event.preventDefault();
    leave();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** All but those that ask before they close. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog:not([closedby])")) dialog.close();
}

/**
 * Stays open until `submit(values)` succeeds. Then it closes, and `done` is given the result.
 * Closing it sooner cannot take the request back, so `done` still runs, or the failure is shown with a way back in.
 */
export function formDialog({ title, body, action, look, shape, submit, done }) {
  // Enter alone must never destroy anything, so a warning opens with the focus on Cancel.
  const cancel = button("Cancel", () => dialog.close(), { autofocus: look === "danger" });
  const element = form(body, [cancel, submitButton(action, look)], send, (error) =>
    lateFailure(`“${action}” failed. ${error.message}`, open),
  );
  let dialog;
  let sent = false;

  function open() {
    dialog = openDialog(title, element, shape);
    dialog.addEventListener("close", () => {
      if (sent) toast(`“${action}” was already sent. Its outcome will be shown here.`, { notable: true });
    });
  }

  async function send(values) {
    sent = true;
    try {
      const result = await submit(values);
      dialog.close();
      done(result);
    } finally {
      sent = false;
    }
  }

  open();
}

/** Asks before a destructive `submit`. With `typed`, that text must be typed first. */
export function confirmDialog({ warning, typed, submit, ...rest }) {
  const proof = typed && field(`Type ${typed} to confirm`, input("typed", { required: true, autofocus: true }));
  formDialog({
    ...rest,
    body: [warning, proof],
    look: "danger",
    submit(values) {
      if (typed && values.typed !== typed) throw new Refusal("typed", `That is not ${typed}.`);
      return submit();
    },
  });
}

/** Shows a key that can never be shown again, so nothing but Done closes it without asking. */
export function secretDialog(title, apiKey) {
  const secret = h("code", apiKey);
  const shown = new AbortController();
  const body = [
    h("p", "Copy it now. Only its hash is stored, so it cannot be shown again."),
    h("div.secret", secret, copyButton(secret)),
    h(
      "div.actions",
      button("Done", () => dialog.close(), { look: "primary" }),
    ),
  ];
  const dialog = openDialog(title, body, null, () =>
    confirmDialog({
      title: "Close without the key?",
      warning: h("p", "Unless you have copied it, it is lost, and another must be made."),
      action: "Close anyway",
      submit() {},
      done: () => dialog.close(),
    }),
  );
  addEventListener("beforeunload", (event) => event.preventDefault(), { signal: shown.signal });
  dialog.addEventListener("close", () => shown.abort());
  dialog.querySelector(".secret button").focus();
}
