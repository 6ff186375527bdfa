// Live traffic and latency, from the differences between scrapes of /metrics. It polls only while it is in view.

import { increase, quantile, scrape, select, sum } from "../prometheus.js";
import { chart, SPAN_MS } from "../ui/chart.js";
import { fill, h } from "../ui/dom.js";
import { select as choice } from "../ui/form.js";
import { duration, mebibytes, moment, number, percent, rounded } from "../ui/format.js";
import { card, heading, problem } from "../ui/surfaces.js";
import { table } from "../ui/table.js";

const POLL_MS = 1000;
const QUANTILES = [0.5, 0.95, 0.99];

const latency = (share, samples, method) => quantile(share, samples, "hived_call_seconds", { method });
const orDash = (value, format) => (Number.isFinite(value) ? format(value) : "–");

export function trafficView(signal) {
  const failure = h("div");
  const tiles = h("dl.tiles");
  const methods = h("div");
  const method = choice("method", ["Recall"], { "aria-label": "Method", onchange: drawCharts });
  const calls = chart(
    "Calls a second over the last minute",
    [
      { name: "Calls", tone: "honey" },
      { name: "Errors", tone: "bad" },
    ],
    rounded,
  );
  const times = chart(
    "Latency over the last minute",
    [
      { name: "p50", tone: "teal" },
      { name: "p95", tone: "blue" },
      { name: "p99", tone: "violet" },
    ],
    duration,
  );
  const charts = h("div.charts", card("Calls a second", null, calls), card("Latency", method, times));
  const live = h("div.live", tiles, charts, card("Methods", null, methods));
  let steps = [];
  let last;

  function drawCharts() {
    const points = (measure) => steps.map((step) => ({ time: step.time, values: measure(step) }));
    calls.draw(
      points(({ gained, seconds }) =>
        ["hived_calls_total", "hived_errors_total"].map((name) => sum(gained, name) / seconds),
      ),
    );
    times.draw(points(({ gained }) => QUANTILES.map((share) => latency(share, gained, method.value))));
  }

  function record(samples) {
    const time = Date.now();
    if (last) steps.push({ time, seconds: (time - last.time) / 1000, gained: increase(last.samples, samples) });
    steps = steps.filter((step) => step.time >= time - SPAN_MS);
    last = { time, samples };

    const called = select(samples, "hived_calls_total")
      .filter(({ value }) => value > 0)
      .sort((a, b) => b.value - a.value);
    const offered = new Set(Array.from(method.options, ({ value }) => value));
    for (const { labels } of called) if (!offered.has(labels.method)) method.append(h("option", labels.method));
    fill(
      tiles,
      figures(samples).map(([name, value, note]) => h("div.card", h("dt", name), h("dd", h("strong", value), note))),
    );
    fill(methods, table(methodColumns(samples), called));
    drawCharts();
  }

  async function poll() {
    if (signal.aborted) return;
    try {
      if (!document.hidden) record(await scrape());
      fill(failure);
      live.classList.remove("stale");
    } catch (error) {
      const age = last ? `These figures are from ${moment(last.time)}, and` : "The charts";
      if (!failure.firstChild) fill(failure, problem(`${error.message} ${age} go on when it answers.`));
      live.classList.add("stale");
    }
    setTimeout(poll, POLL_MS);
  }

  poll();
  return [
    heading("Traffic", "The whole daemon, live. The figures above and below the charts count from its start."),
    failure,
    live,
  ];
}

function figures(samples) {
  const lookups = (labels) => sum(samples, "hived_embedding_cache_lookups_total", labels);
  return [
    ["Calls", number(sum(samples, "hived_calls_total")), `${number(sum(samples, "hived_errors_total"))} failed`],
    [
      "Median recall",
      orDash(latency(0.5, samples, "Recall"), duration),
      `p99 ${orDash(latency(0.99, samples, "Recall"), duration)}`,
    ],
    [
      "Cache hits",
      orDash(lookups({ result: "hit" }) / lookups(), percent),
      mebibytes(sum(samples, "hived_embedding_cache_bytes")),
    ],
    ["Passages loaded", number(sum(samples, "hived_index_rows")), mebibytes(sum(samples, "hived_index_bytes"))],
  ];
}

const methodColumns = (samples) => [
  ["Method", ({ labels }) => h("strong", labels.method), "main"],
  ["Calls", ({ value }) => number(value), "figure"],
  ["Errors", ({ labels }) => number(sum(samples, "hived_errors_total", labels)), "figure"],
  ...QUANTILES.map((share) => [
    `p${share * 100}`,
    ({ labels }) => orDash(latency(share, samples, labels.method), duration),
    "figure",
  ]),
];
