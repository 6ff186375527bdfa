// A field for the metadata pairs that a memory must have.

import { Refusal } from "../refusal.js";
import { input } from "../ui/form.js";

export const metadataInput = (attributes) => input("metadata", { placeholder: "label=value", ...attributes });

/** "team=ops, tier=1" as an object, or null for no text. A comma divides pairs only where a label and = follow it. */
export function metadataPairs(text) {
  if (!text.trim()) return null;
  const pairs = text.split(/,(?=[^,=]+=)/).map((pair) => pair.match(/^\s*([^=\s][^=]*?)\s*=\s*(\S.*?)\s*$/s));
  if (pairs.includes(null))
    throw new Refusal("metadata", "Give metadata as label=value, with commas between the pairs.");
  return Object.fromEntries(pairs.map(([, label, value]) => [label, value]));
}
