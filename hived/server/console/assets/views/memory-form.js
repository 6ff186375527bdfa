// Adding and editing a memory. An edit sends only the fields that were changed.

import { patch, path, post, present } from "../api.js";
import { formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, input, numberInput, select, values } from "../ui/form.js";
import { toast } from "../ui/toast.js";
import { agentInput, knownAgents } from "./agents.js";
import { KINDS } from "./memory-labels.js";

export function addMemory(added) {
  formDialog({
    title: "Add a memory",
    body: fields({ kind: "learning", importance: 5 }),
    shape: "wide",
    action: "Add memory",
    async submit(entered) {
      const request = present(toRequest(entered));
      return [request, await post("remember", request)];
    },
    done([request, reply]) {
      toast((reply.duplicate ? "That memory was there already." : "Memory added.") + maskedNote(reply));
      added(request, reply);
    },
  });
}

export function editMemory(memory, changed) {
  const body = fields(memory);
  // Read back from the controls, which round a time and rewrite line ends: that is no change.
  const before = toRequest(values(body), memory.metadata);
  formDialog({
    title: "Edit memory",
    body,
    shape: "wide",
    action: "Save",
    submit(entered) {
      const after = Object.entries(toRequest(entered, memory.metadata));
      const changes = Object.fromEntries(
        after.filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name])),
      );
      const updateMask = Object.keys(changes).join();
      return updateMask && patch(path`memories/${memory.id}`, { ...present(changes), updateMask });
    },
    done(reply) {
      if (!reply) return;
      toast(`Memory saved.${maskedNote(reply)}`);
      changed();
    },
  });
}

const maskedNote = ({ masked = [] }) => (masked.length ? ` Masked before storing: ${masked.join(", ")}.` : "");

function fields(memory) {
  const [agent, suggestions] = agentInput(knownAgents(), {
    value: memory.agent,
    placeholder: "The whole organisation",
  });
  const verification = [["", "Not stated"], "verified", "assumed"];
  return h(
    "div.fields",
    field(
      "Content",
      h("textarea", { name: "content", rows: 5, required: true, autofocus: true, value: memory.content }),
    ),
    h(
      "div.columns",
      field("Type", select("kind", KINDS, { value: memory.kind })),
      field(
        "Importance",
        numberInput("importance", { min: 1, max: 10, required: true, value: memory.importance }),
        "1 to 10. A 10 is in every recall.",
      ),
      field("Verification", select("verification", verification, { value: memory.metadata?.verification })),
      field("Agent", agent),
      field("Project", input("sourceRef", { value: memory.sourceRef })),
      field("Session", input("session", { value: memory.session })),
      field("Key", input("key", { value: memory.key }), "A later write with this key replaces it."),
      field(
        "Expires",
        input("expires", { type: "datetime-local", max: "9999-12-30T00:00", value: localTime(memory.expireTime) }),
        "Your local time. Empty means never.",
      ),
    ),
    suggestions,
  );
}

function toRequest({ verification, expires, ...plain }, metadata = {}) {
  const { verification: _, ...others } = metadata;
  return {
    ...plain,
    metadata: verification ? { ...others, verification } : others,
    expireTime: expires ? new Date(expires).toISOString() : null,
  };
}

function localTime(timestamp) {
  if (!timestamp) return "";
  const time = new Date(timestamp);
  return new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
