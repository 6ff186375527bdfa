// Adding and editing a memory. An edit sends only the fields that were changed.

import { patch, path, post, present } from "../api.js";
import { caller } from "../caller.js";
import { formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, input, numberInput, select, timeInput, utc, values } from "../ui/form.js";
import { knownNames, nameInput } from "./agents.js";
import { versionGuard } from "./memory-conflict.js";
import { DEFAULT_IMPORTANCE, KINDS } from "./memory-labels.js";
import { tellAdded, tellSaved } from "./memory-outcomes.js";

export function addMemory(added) {
  const { user, agent, sourceRef } = caller.key;
  formDialog({
    title: "Add a memory",
    body: fields({ kind: "learning", importance: DEFAULT_IMPORTANCE, user, agent, sourceRef }),
    shape: "wide",
    action: "Add memory",
    async submit(entered) {
      const request = present(toRequest(entered));
      return [request, await post("remember", request)];
    },
    done([request, reply]) {
      added(reply);
      tellAdded(request, reply);
    },
  });
}

export function editMemory(memory, changed) {
  const controls = fields(memory);
  // Read back from the controls, which round a time and rewrite line ends: that is no change.
  let before = values(controls);
  const guard = versionGuard(memory, "Save again to make your changes to it as it is now.", (latest) => {
    if (latest) catchUp(values(fields(latest)));
    changed();
  });

  /** Shows another writer's values in the fields that the person has left alone. */
  function catchUp(latest) {
    for (const [name, value] of Object.entries(values(controls)))
      if (value === before[name]) controls.querySelector(`[name=${name}]`).value = latest[name];
    before = latest;
  }

  function save(entered, { id, metadata, updateTime }) {
    const edited = Object.entries(entered).filter(([name, value]) => value !== before[name]);
    const changes = toRequest(Object.fromEntries(edited), metadata);
    const updateMask = Object.keys(changes).join();
    if (!updateMask) return null;
    return patch(path`memories/${id}`, { ...present(changes), updateMask, expectedUpdateTime: updateTime });
  }

  formDialog({
    title: "Edit memory",
    body: [controls, guard.element],
    shape: "wide",
    action: "Save",
    submit: (entered) => guard.attempt((version) => save(entered, version)),
    done(saved) {
      if (!saved) return;
      changed();
      tellSaved(saved);
    },
  });
}

function fields(memory) {
  const known = knownNames();
  const [user, users] = nameInput("user", known, { value: memory.user, placeholder: "Shared by all" });
  const [agent, agents] = nameInput("agent", known, { value: memory.agent, placeholder: "The whole organisation" });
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
      field("User", user, "Only a recall for this user sees it."),
      field("Agent", agent),
      field("Project", input("sourceRef", { value: memory.sourceRef })),
      field("Session", input("session", { value: memory.session })),
      field("Key", input("key", { value: memory.key }), "A later write with this key replaces it."),
      field("Expires", timeInput("expireTime", memory.expireTime), "Your local time. Empty means never."),
    ),
    users,
    agents,
  );
}

/** The API's fields for those of the form's that are given. Verification is one pair of `metadata`. */
function toRequest({ verification, expireTime, ...request }, metadata = {}) {
  const { verification: _, ...others } = metadata;
  if (verification !== undefined) request.metadata = verification ? { ...others, verification } : others;
  if (expireTime !== undefined) request.expireTime = utc(expireTime);
  return request;
}
