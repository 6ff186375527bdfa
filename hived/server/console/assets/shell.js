// The frame around the views, and the choice of view by the URL's fragment, which holds the view's name and no more.

import { signOut } from "./api.js";
import { caller, may } from "./caller.js";
import { brand, iconButton } from "./ui/controls.js";
import { closeDialogs } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { themeButton } from "./ui/theme.js";
import { auditView } from "./views/audit.js";
import { bounds, keysView } from "./views/keys.js";
import { memoriesView } from "./views/memories.js";
import { orgsView } from "./views/orgs.js";
import { playgroundView } from "./views/playground.js";
import { settingsView } from "./views/settings.js";
import { trafficView } from "./views/traffic.js";
import { vaultsView } from "./views/vaults.js";

// A view is given a signal that aborts when it is left, and returns its elements.
const VIEWS = [
  { name: "memories", title: "Memories", role: "viewer", build: memoriesView },
  { name: "playground", title: "Playground", role: "viewer", build: playgroundView },
  { name: "vaults", title: "Vaults", role: "viewer", build: vaultsView },
  { name: "traffic", title: "Traffic", role: "viewer", build: trafficView },
  { name: "keys", title: "Keys", role: "admin", build: keysView },
  { name: "audit", title: "Audit", role: "admin", build: auditView },
  { name: "orgs", title: "Organisations", role: "operator", build: orgsView },
  { name: "settings", title: "Settings", role: "viewer", build: settingsView },
];

export function shell(signal) {
  const views = VIEWS.filter((view) => may(view.role));
  const links = views.map((view) => h("a", { href: `#${view.name}` }, icon(view.name), view.title));
  const main = h("main", { tabindex: -1 });
  const rights = [may("operator") ? "operator" : caller.key.role, ...bounds(caller.key)].join(", ");
  let leave = new AbortController();

  function showView() {
    const view = views.find(({ name }) => `#${name}` === location.hash) ?? views[0];
    leave.abort();
    leave = new AbortController();
    closeDialogs();
    links.forEach((link, at) => (link.ariaCurrent = views[at] === view ? "page" : null));
    document.title = `${view.title} · hived`;
    main.replaceChildren(h("div.page", view.build(AbortSignal.any([signal, leave.signal]))));
    if (main.isConnected) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  function focusSearch(event) {
    const search = main.querySelector("[aria-keyshortcuts='/']");
    if (event.key !== "/" || !search || event.target.closest("input, textarea, select, dialog")) return;
    event.preventDefault();
    search.focus();
  }

  addEventListener("hashchange", showView, { signal });
  addEventListener("keydown", focusSearch, { signal });
  showView();
  return h(
    "div.shell",
    h(
      "header.sidebar",
      h("button.skip.button", { onclick: () => main.focus() }, "Skip to content"),
      brand(),
      h("nav", { "aria-label": "Views" }, links),
      h(
        "div.account",
        h("div.who", h("strong", caller.org), h("span", { title: rights }, rights)),
        themeButton(),
        iconButton("leave", "Sign out", () => signOut()),
      ),
    ),
    main,
  );
}
