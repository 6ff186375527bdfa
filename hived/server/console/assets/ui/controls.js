// Buttons, badges and meters.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";

export const brand = () => h("div.brand", h("img", { src: "assets/logo.svg", alt: "" }), "hived");

/**
 * Runs `work` unless the control is already at work, so that a double click does a thing once.
 * The control is marked and not disabled, because a disabled one loses the keyboard's focus.
 */
export async function whileBusy(control, work, failed) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await work();
  } catch (error) {
    failed(error);
  } finally {
    control.ariaDisabled = null;
  }
}

const clicked = (action) => (event) =>
  whileBusy(event.currentTarget, action, (error) => toast(error.message, { failed: true }));

/** `look` is primary, danger or quiet. A failure of `action` is shown as a toast. */
export const button = (label, action, { look, symbol, ...attributes } = {}) =>
  h(
    "button.button",
    { type: "button", "data-look": look, onclick: clicked(action), ...attributes },
    symbol && icon(symbol),
    label,
  );

export const iconButton = (symbol, label, action, attributes) =>
  button("", action, { look: "icon", symbol, "aria-label": label, title: label, ...attributes });

/** Copies an element's text. A page served over plain HTTP has no clipboard, so there the text is selected instead. */
export const copyButton = (source) =>
  button(
    "Copy",
    async () => {
      getSelection().selectAllChildren(source);
      if (!navigator.clipboard) return;
      await navigator.clipboard.writeText(source.textContent);
      toast("Copied.");
    },
    { symbol: "copy" },
  );

export const badge = (text, tone = "plain", symbol) =>
  h("span.badge", { "data-tone": tone }, symbol && icon(symbol), h("span", text));

/** A bar filled to `share`, with a tick at `mark` if given. The figure that it draws must also stand beside it. */
export const meter = (share, tone, mark) =>
  h(
    "span.meter",
    { "aria-hidden": "true", "data-tone": tone, "--share": share },
    mark != null && h("i", { "--mark": mark }),
  );
