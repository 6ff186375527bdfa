// Agents write while the console is open. A change is made only to the version that the person has seen.

import { get, path } from "../api.js";
import { Refusal } from "../refusal.js";
import { fill, h } from "../ui/dom.js";
import { moment } from "../ui/format.js";
import { facts } from "../ui/surfaces.js";
import { quoted } from "./memory-labels.js";

const pairs = (metadata = {}) => Object.entries(metadata).map(([label, value]) => `${label}=${value}`);
const COMPARED = [
  ["State", ({ state }) => state],
  ["Type", ({ kind }) => kind],
  ["Importance", ({ importance }) => importance],
  ["User", ({ user }) => user],
  ["Agent", ({ agent }) => agent],
  ["Project", ({ sourceRef }) => sourceRef],
  ["Session", ({ session }) => session],
  ["Key", ({ key }) => key],
  ["Metadata", ({ metadata }) => pairs(metadata).sort().join(", ")],
  ["Expires", ({ expireTime }) => moment(expireTime)],
];

/**
 * Guards the changes that one dialog makes to `memory`. `attempt(change)` calls `change(version)`. If the daemon
 * refuses because another writer came first, `element` shows the newer version, `changed` is given it, and the next
 * attempt is made on that one.
 */
export function versionGuard(memory, advice, changed) {
  const element = h("div.conflict");
  let seen = memory;

  async function attempt(change) {
    try {
      return await change(seen);
    } catch (error) {
      if (error.status !== 409 && error.status !== 404) throw error;
      const latest = await standing(seen);
      if (latest?.id === seen.id && latest.updateTime === seen.updateTime) throw error;
      changed(latest);
      if (!latest) throw new Refusal("", "This memory has been deleted, or has expired, since you opened it.");
      const differences = COMPARED.filter(([, read]) => (read(latest) || "") !== (read(memory) || ""));
      fill(
        element,
        h("strong", "It now says"),
        quoted(latest, Infinity),
        facts(differences.map(([title, read]) => [title, read(latest) || "none"])),
      );
      seen = latest;
      throw new Refusal("", `Someone changed this memory after you opened it, so nothing was done. ${advice}`);
    }
  }

  return { element, attempt };
}

/** The version that stands where `memory` stood, or null. A write under its key gives that one another id. */
async function standing(memory) {
  try {
    if (memory.state !== "current") return await get(path`memories/${memory.id}`);
    const { memories = [] } = await get(path`memories/${memory.id}/history`, { pageSize: 1 });
    return memories[0];
  } catch (error) {
    if (error.status !== 404) throw error;
    return null;
  }
}
