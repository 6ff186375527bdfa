// Light or dark. The system's choice holds until the button overrides it, and again once the two agree.

import { iconButton } from "./controls.js";

const STORED_THEME = "hived.theme";
const root = document.documentElement;
root.dataset.theme = localStorage.getItem(STORED_THEME) ?? "";

function switchTheme() {
  const [system, other] = matchMedia("(prefers-color-scheme: dark)").matches ? ["dark", "light"] : ["light", "dark"];
  root.dataset.theme = (root.dataset.theme || system) === system ? other : "";
  localStorage.setItem(STORED_THEME, root.dataset.theme);
}

export const themeButton = () => iconButton("theme", "Switch between light and dark", switchTheme);
