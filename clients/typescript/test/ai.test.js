// The middleware in the real AI SDK, against the daemon that HIVED_URL names. tests/adapters starts one and runs this.

import assert from "node:assert/strict";
import { test } from "node:test";

import { generateText, jsonSchema, stepCountIs, streamText, wrapLanguageModel } from "ai";
import { Hived } from "hived-client";
import { hivedMemory } from "hived-client/ai";

import { scriptedModel } from "../examples/scripted.js";

const wrapped = (options, replies) => wrapLanguageModel({ model: scriptedModel(replies), middleware: hivedMemory(options) });

for (const [name, call] of Object.entries({ generateText, streamText })) {
  const answer = async (options) => await (await call(options)).text;

  test(`${name} keeps each user's memories apart`, async () => {
    let user = `${name}-ana`;
    const model = wrapped({ user: () => user, timeoutMs: 60_000 });
    const image = { type: "file", mediaType: "image/png", data: new Uint8Array(30_000_000) };
    const content = [{ type: "text", text: "I am vegetarian. Never suggest meat." }, image];
    await answer({ model, messages: [{ role: "user", content }] });
    assert.match(await answer({ model, system: "You cook.", prompt: "Dinner?" }), /^You cook.\nMemories.*vegetarian/s);
    user = `${name}-ben`;
    assert.doesNotMatch(await answer({ model, prompt: "Am I vegetarian?" }), /vegetarian/);
  });

  test(`${name} learns once, from the whole tool loop`, async () => {
    const client = new Hived();
    const runs = [];
    const ingest = client.ingestSession.bind(client);
    client.ingestSession = (request, options) => (runs.push(request.messages), ingest(request, options));
    const replies = [{ type: "tool-call", toolCallId: "1", toolName: "shell", input: '{"command": "ls"}' }];
    const tools = { shell: { inputSchema: jsonSchema({ type: "object" }), execute: async () => "a.txt" } };
    const model = wrapped({ user: null, client, onError: assert.fail, timeoutMs: 60_000 }, replies);
    await answer({ model, tools, stopWhen: stepCountIs(3), prompt: "List the files." });
    assert.deepEqual(runs.map((run) => run.map(({ role }) => role)), [["user", "assistant", "tool", "assistant"]]);
  });

  test(`${name} goes on without the daemon`, async () => {
    const errors = [];
    const client = new Hived({ fetch: () => Promise.reject(new Error("down")) });
    const model = wrapped({ user: "ana", client, onError: (error) => void errors.push(error.code) });
    assert.equal(await answer({ model, prompt: "Dinner?" }), "I was told nothing.");
    assert.deepEqual(errors, ["UNAVAILABLE", "UNAVAILABLE"]);
  });
}

test("a missing user is an error", async () => {
  assert.throws(() => hivedMemory({}), /user must be a name/);
  await assert.rejects(generateText({ model: wrapped({ user: () => undefined }), prompt: "Hi" }), /user must be a name/);
});
