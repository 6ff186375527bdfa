// Says what a write really did, which is not always what was asked.

import { get } from "../api.js";
import { toast } from "../ui/toast.js";

const EXPIRED = "Its expiry has passed, so no recall finds it. It is under Pruned.";

const maskedNote = ({ masked = [] }) => masked.length > 0 && `Masked before storing: ${masked.join(", ")}.`;

function tell(headline, notes) {
  const surprises = notes.filter(Boolean);
  toast([headline, ...surprises].join(" "), { notable: surprises.length > 0 });
}

/** A memory below the minimum is stored, and then pruned. The write is done, so a failure to check is not shown. */
async function pruningNote({ state, importance }) {
  const { minImportance } = await get("settings").catch(() => ({}));
  return (
    state === "current" &&
    importance < minImportance &&
    `Its importance, ${importance}, is below the minimum of ${minImportance}, so the next pass prunes it. Raise it to keep it.`
  );
}

export async function tellAdded(request, reply) {
  const { memory, duplicate, supersededIds = [] } = reply;
  const ignored = [
    memory.importance !== request.importance && `importance ${memory.importance}`,
    memory.kind !== request.kind && `type ${memory.kind}`,
  ].filter(Boolean);
  let headline = memory.state === "current" ? "Memory added." : "Stored, but not as a current memory.";
  if (duplicate) headline = "That memory was there already, so no other was added.";
  tell(headline, [
    duplicate &&
      (ignored.length ? `It keeps its ${ignored.join(" and ")}.` : `It has importance ${memory.importance}.`),
    supersededIds.length > 0 && `It replaced the one with the key “${memory.key}”, which is now in its history.`,
    memory.state === "pruned" && EXPIRED,
    memory.state === "superseded" && "A later memory has its key, so it went into that one's history.",
    await pruningNote(memory),
    maskedNote(reply),
  ]);
}

export async function tellSaved(memory) {
  tell("Memory saved.", [memory.state === "pruned" && EXPIRED, await pruningNote(memory), maskedNote(memory)]);
}

export async function tellRestored(before, memory) {
  tell("Memory restored.", [
    before.expireTime && !memory.expireTime && "It no longer expires.",
    await pruningNote(memory),
  ]);
}
