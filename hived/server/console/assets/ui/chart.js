// A line chart of the last minute. Its legend gives the latest values, or those under the pointer.

import { fill, h, svg } from "./dom.js";

export const SPAN_MS = 60_000;
const GRID_LINES = 4;

/** `lines` are {name, tone}. The element's `draw` takes points of {time, values}, a value a line; null is a gap. */
export function chart(label, lines, format) {
  const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label });
  const cursor = h("i.cursor", { hidden: true });
  const scale = h("div.scale", { "aria-hidden": "true" });
  const legend = h("div.legend");
  const area = h("div.plot", { onpointermove: point, onpointerleave: point }, plot, cursor);
  const times = h(
    "div.times",
    { "aria-hidden": "true" },
    ["1 min ago", "30 s ago", "now"].map((text) => h("span", text)),
  );
  const element = h("div.chart", legend, scale, area, times);
  let points = [];
  let pointedAt = null;

  const x = ({ time }) => 100 - (100 * (points.at(-1).time - time)) / SPAN_MS;

  function point(event) {
    const { left, width } = area.getBoundingClientRect();
    pointedAt = event.type === "pointerleave" ? null : (100 * (event.clientX - left)) / width;
    drawLegend();
  }

  function drawLegend() {
    const shown = pointedAt === null ? points.at(-1) : (points.find((each) => x(each) >= pointedAt) ?? points.at(-1));
    cursor.hidden = pointedAt === null || !shown;
    if (shown) cursor.style.setProperty("--x", x(shown));
    const entry = ({ name, tone }, at) => {
      const value = shown?.values[at];
      return h("span", { "data-tone": tone }, name, h("strong", value == null ? "–" : format(value)));
    };
    fill(legend, lines.map(entry));
  }

  function drawLine({ tone }, at, top) {
    const runs = [[]];
    for (const each of points) {
      if (each.values[at] === null) runs.push([]);
      else runs.at(-1).push([x(each), 100 - (100 * each.values[at]) / top]);
    }
    const shapes = (run) => [
      at === 0 && svg("path.under", { d: `M${run[0][0]},100L${run.join("L")}V100z` }),
      // The first point comes twice, so that a run of one is drawn as a dot.
      svg("path.line", { d: `M${run[0]}L${run.join("L")}` }),
    ];
    return svg("g", { "data-tone": tone }, runs.filter((run) => run.length).map(shapes));
  }

  element.draw = (latest) => {
    points = latest;
    const step = roundStep(Math.max(0, ...points.flatMap((each) => each.values)) / GRID_LINES);
    fill(
      scale,
      Array.from({ length: GRID_LINES + 1 }, (_, at) => h("span", format(step * (GRID_LINES - at)))),
    );
    fill(
      plot,
      lines.map((line, at) => drawLine(line, at, step * GRID_LINES)),
    );
    drawLegend();
  };
  element.draw([]);
  return element;
}

function roundStep(least) {
  if (!least) return 0.25;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 2.5, 5, 10].find((multiple) => multiple * power >= least);
}
