// What the client does when the daemon misbehaves. The conformance suite runs it against a real one.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { inspect } from "node:util";

import { Hived } from "../dist/index.js";

const reply = (status, body, headers) => (response) => response.writeHead(status, headers).end(JSON.stringify(body));
const ok = (body = {}) => reply(200, body);
const refuse = (status, code, headers) => reply(status, { error: { code, message: "No." } }, headers);
const hangUp = (response) => response.destroy();
const neverFinish = (response) => response.write("{");

/** A server that gives these answers in turn, and a client of it. */
async function serving(t, ...answers) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    seen.push({ url: request.url, body: body && JSON.parse(body), key: request.headers.authorization });
    answers[Math.min(seen.length, answers.length) - 1](response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return { hive: new Hived({ url: `http://127.0.0.1:${server.address().port}/`, apiKey: "secret\n" }), seen };
}

test("a write whose reply is lost is sent again with the same id", async (t) => {
  const { hive, seen } = await serving(t, hangUp, refuse(503, "UNAVAILABLE"), ok({ duplicate: false }));
  const request = { content: "x" };
  assert.deepEqual(await hive.remember(request), { duplicate: false });
  await hive.remember(request);
  const ids = seen.map(({ body }) => body.requestId);
  assert.deepEqual(ids.slice(0, 3), [ids[0], ids[0], ids[0]]);
  assert.notEqual(ids[3], ids[0]);
  assert.deepEqual(request, { content: "x" });
  assert.equal(seen[0].key, "Bearer secret");
});

test("a write that is not safe to repeat is sent once", async (t) => {
  const { hive, seen } = await serving(t, hangUp, ok());
  await assert.rejects(hive.createKey({ role: "viewer" }), { code: "UNAVAILABLE" });
  assert.equal(seen.length, 1);
});

test("a full queue is tried again, and a spent allowance is not", async (t) => {
  const full = refuse(429, "RESOURCE_EXHAUSTED", { "retry-after": "0" });
  const { hive, seen } = await serving(t, full, refuse(429, "RESOURCE_EXHAUSTED"), ok());
  await assert.rejects(hive.createKey({ role: "viewer" }), { code: "RESOURCE_EXHAUSTED", status: 429 });
  assert.equal(seen.length, 2);
});

test("retries run out, and a wait past the deadline is not begun", async (t) => {
  const { hive, seen } = await serving(t, hangUp, hangUp, refuse(503, "UNAVAILABLE", { "retry-after": "3600" }));
  await assert.rejects(hive.recall({ q: "x" }, { retries: 1 }), { code: "UNAVAILABLE" });
  await assert.rejects(hive.recall({ q: "x" }), { retryAfterMs: 3_600_000 });
  assert.equal(seen.length, 3);
});

test("the deadline covers the reply's body", async (t) => {
  const { hive } = await serving(t, neverFinish);
  await assert.rejects(hive.recall({ q: "x" }, { timeoutMs: 50 }), { code: "DEADLINE_EXCEEDED" });
});

test("a signal abandons a call with its own reason", async (t) => {
  const controller = new AbortController();
  const { hive } = await serving(t, () => controller.abort(new Error("mine")));
  await assert.rejects(hive.recall({ q: "x" }, { signal: controller.signal }), { message: "mine" });
});

test("a redirect is not followed, and a page is not taken for a reply", async (t) => {
  const { hive, seen } = await serving(t, reply(307, {}, { location: "/elsewhere" }), (r) => r.end("<html>"));
  await assert.rejects(hive.recall({ q: "x" }), { code: "UNKNOWN", status: 307 });
  await assert.rejects(hive.recall({ q: "x" }), { code: "UNKNOWN", status: 200 });
  assert.equal(seen.length, 2);
});

test("filters go into the query, on every page", async (t) => {
  const pages = [ok({ memories: [1, 2], nextPageToken: "a+b" }), ok({ memories: [3], nextPageToken: "" })];
  const { hive, seen } = await serving(t, ...pages);
  const found = [];
  const filters = { kinds: ["error", "context"], startTime: new Date(0), agent: undefined, contains: "a&b" };
  for await (const memory of hive.listAll(filters)) found.push(memory);
  assert.deepEqual(found, [1, 2, 3]);
  const query = "kinds=error&kinds=context&startTime=1970-01-01T00%3A00%3A00.000Z&contains=a%26b&pageSize=1000";
  assert.equal(seen[1].url, `/v1/memories?${query}&pageToken=a%2Bb`);
});

test("a value that would turn into another request is refused unsent", async (t) => {
  const { hive, seen } = await serving(t, ok());
  const invalid = { code: "INVALID_ARGUMENT" };
  for (const id of ["", "..", "x/history", undefined]) await assert.rejects(hive.get({ id }), invalid);
  await assert.rejects(hive.forgetMany({ agent: "a", endTime: new Date("soon") }), { message: /endTime/ });
  await assert.rejects(hive.forgetMany({ agent: "a", maxImportance: NaN }), { message: /maxImportance/ });
  assert.equal(seen.length, 0);
});

test("bad settings are named, and the key is never shown", () => {
  assert.throws(() => new Hived({ url: "127.0.0.1:7421" }), { message: /url must be/ });
  assert.throws(() => new Hived({ apiKey: "sec\nret" }), { code: "UNAUTHENTICATED" });
  assert.doesNotMatch(inspect(new Hived({ apiKey: "secret" })), /secret/);
});
