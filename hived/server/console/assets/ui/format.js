// Numbers and times for people, in the browser's time zone. Proto3 JSON may leave out a zero, so absent counts as 0.

import { h } from "./dom.js";

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value = 0) => format(value);
};

export const number = formatter();
export const rounded = formatter({ maximumSignificantDigits: 3 });
export const decimal = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const percent = formatter({ style: "percent" });

export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const memories = (n) => count(n, "memory", "memories");
export const mebibytes = (bytes = 0) => `${rounded(bytes / 2 ** 20)} MiB`;
export const duration = (seconds) => (seconds < 1 ? `${rounded(seconds * 1000)} ms` : `${rounded(seconds)} s`);

/** The start of a text that may be far too long to lay out, never ending in half a character. */
export const excerpt = (text, length) =>
  text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : text;

const RELATIVE = new Intl.RelativeTimeFormat("en");
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

export const moment = (timestamp) => timestamp && MOMENT.format(new Date(timestamp));

/** "3 hours ago" within a month of now, otherwise the date. The exact time is in the tooltip. */
export function when(timestamp) {
  const seconds = (new Date(timestamp) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  let text = seconds > 5 ? "within a minute" : "just now";
  if (Math.abs(seconds) > 30 * 86400) text = DAY.format(new Date(timestamp));
  else if (unit) text = RELATIVE.format(Math.round(seconds / size), unit);
  return h("time", { datetime: timestamp, title: moment(timestamp) }, text);
}
