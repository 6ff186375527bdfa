// Reads the daemon's /metrics, and does the little of PromQL that the charts need.

import { reach } from "./api.js";

// Figures that are older than this must not pass for live ones.
const TIMEOUT_MS = 3000;
const SAMPLE = /^(hived_\w+)(?:\{(.*)\})? (\S+)$/gm;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

/** Every sample of the daemon's own series, by its name and labels. */
export async function scrape() {
  const { ok, status, text } = await reach("metrics", { timeoutMs: TIMEOUT_MS });
  if (!ok) throw new Error(`/metrics answered with HTTP ${status}.`);
  return parse(text);
}

export function parse(text) {
  return new Map(
    Array.from(text.matchAll(SAMPLE), ([, name, pairs = "", value]) => {
      const labels = Object.fromEntries(Array.from(pairs.matchAll(LABEL), ([, label, text]) => [label, text]));
      return [`${name}{${pairs}}`, { name, labels, value: Number(value) }];
    }),
  );
}

/** What each counter gained between two scrapes. If any call count fell, the daemon restarted and all began at 0. */
export function increase(before, after) {
  const fell = ([id, { name, value }]) => name === "hived_calls_total" && value > (after.get(id)?.value ?? 0);
  if ([...before].some(fell)) return after;
  return new Map(Array.from(after, ([id, now]) => [id, { ...now, value: now.value - (before.get(id)?.value ?? 0) }]));
}

export const select = (samples, name, labels = {}) =>
  [...samples.values()].filter(
    (sample) => sample.name === name && Object.entries(labels).every(([label, text]) => sample.labels[label] === text),
  );

export const sum = (...selector) => select(...selector).reduce((total, sample) => total + sample.value, 0);

/** A quantile of one histogram, interpolated within its bucket. Null when the histogram is empty. */
export function quantile(share, samples, name, labels) {
  const buckets = select(samples, `${name}_bucket`, labels);
  const rank = share * (buckets.at(-1)?.value ?? 0);
  if (!rank) return null;
  const at = buckets.findIndex((bucket) => bucket.value >= rank);
  const [floor, below] = at ? [Number(buckets[at - 1].labels.le), buckets[at - 1].value] : [0, 0];
  if (at === buckets.length - 1) return floor;
  return floor + ((Number(buckets[at].labels.le) - floor) * (rank - below)) / (buckets[at].value - below);
}
