// Line icons on a 24-unit grid. They are decoration: the control that holds one carries the name.

import { svg } from "./dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  add: "M12 5v14M5 12h14",
  alert: `${circle(12, 12, 9)}M12 7.5v5M12 16.2v.1`,
  audit: "M6 3h12v18H6zM9.5 8h5M9.5 12h5M9.5 16h3",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  edit: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5",
  everyone: `${circle(12, 12, 9)}M3 12h18M12 3c-5 5-5 13 0 18c5-5 5-13 0-18`,
  history: "M3.5 12a8.5 8.5 0 1 0 2.6-6.1L3.5 8.5M3.5 4v4.5H8M12 8v4l3 2",
  keys: `${circle(8, 16, 4)}M11 13l9-9M17 7l3 3M14 10l2 2`,
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  memories: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM9 10h6M9 14h4",
  next: "M9 6l6 6-6 6",
  orgs: "M5 21V4h9v17M14 10h5v11M3 21h18M8.5 8h2M8.5 12h2M8.5 16h2",
  playground: "M9 3h6M10 3v6l-5.5 10a1.4 1.4 0 0 0 1.2 2h12.6a1.4 1.4 0 0 0 1.2-2L14 9V3M7 15h10",
  preview: `M2.5 12c5-9 14-9 19 0c-5 9-14 9-19 0${circle(12, 12, 2.8)}`,
  previous: "M15 6l-6 6 6 6",
  refresh: "M20.5 12a8.5 8.5 0 1 1-2.6-6.1l2.6 2.6M20.5 4v4.5H16",
  restore: "M8 5L4 9l4 4M4 9h10a5.5 5.5 0 0 1 0 11h-4",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  settings: `M4 7h9M19 7h1M4 17h1M11 17h9${circle(16, 7, 2.6)}${circle(8, 17, 2.6)}`,
  target: `${circle(12, 12, 9)}${circle(12, 12, 4.5)}M12 12v.1`,
  theme: `${circle(12, 12, 8.5)}M12 3.5v17M12 8l3.5-3.5M12 13l6.5-6.5M12 18l8-8`,
  traffic: "M3 12h4l3-8 4 16 3-8h4",
  user: `${circle(12, 8, 4)}M4.5 21a7.5 7.5 0 0 1 15 0`,
  vaults: "M12 7c-2-2-5-2.5-9-2.5v14c4 0 7 .5 9 2c2-1.5 5-2 9-2v-14c-4 0-7 .5-9 2.5v13.5",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
