/** Middleware for the Vercel AI SDK: recalls before each model call, and learns when the model has finished. */

import type { LanguageModelMiddleware } from "ai";

import { Hived } from "./client.js";
import { HivedError } from "./errors.js";

export interface MemoryOptions {
  /** The end user, or a function that names the current one. Null for an agent that has none. */
  user: string | (() => string | undefined) | null;
  /** By default one made from HIVED_URL and HIVED_API_KEY. */
  client?: Hived | undefined;
  /** What learned memories are stored under. A recall sees that project's and the shared ones. */
  agent?: string | undefined;
  sourceRef?: string | undefined;
  /** The most tokens to add to a prompt. Default 1,500. */
  budget?: number | undefined;
  /** How many of them go to the user's main memories, whatever the question. Default a fifth. */
  profileBudget?: number | undefined;
  /** The time to wait for a recall. Default 2 seconds. */
  timeoutMs?: number | undefined;
  /** False only recalls. */
  learn?: boolean | undefined;
  /** Told when the daemon fails. The run goes on. By default it warns on the console. */
  onError?: ((error: unknown) => void) | undefined;
}

type Call = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0]["params"];
type Part = { type: string; providerExecuted?: boolean | undefined };

// A question may have 64 KB, and one of a string's units takes up to three bytes.
const QUESTION_UNITS = 16_000;

export function hivedMemory(options: MemoryOptions): LanguageModelMiddleware {
  const { client = new Hived(), agent, sourceRef, budget = 1500, timeoutMs = 2000 } = options;
  const onError = options.onError ?? ((error) => console.warn(`hived failed, and the run goes on: ${error}`));

  /** Only null means that there is no user: a name that went missing would make the run's memories everyone's. */
  function currentUser(): string | undefined {
    const name = typeof options.user === "function" ? options.user() : options.user;
    if (options.user === null) return undefined;
    if (typeof name === "string" && name.trim()) return name;
    throw new HivedError("INVALID_ARGUMENT", "user must be a name, or null for an agent with no end user.");
  }

  async function withMemories(call: Call, user: string | undefined): Promise<Call> {
    const q = question(call);
    if (!q.trim()) return call;
    const profileBudget = user ? (options.profileBudget ?? Math.floor(budget / 5)) : undefined;
    const request = { q, user, agent, sourceRef, budget, profileBudget, includeShared: true };
    const reply = await client.recall(request, { timeoutMs, retries: 1 }).catch(onError);
    if (!reply?.payload) return call;
    // Some providers take system messages only at the start.
    const prompt = [...call.prompt];
    const memories = { role: "system" as const, content: `Memories from hived:\n${reply.payload}` };
    prompt.splice(prompt.findIndex(({ role }) => role !== "system"), 0, memories);
    return { ...call, prompt };
  }

  /** A reply that asks for a tool is not the end: the next call will hold it, with its result. */
  async function learn(call: Call, user: string | undefined, content: Part[]): Promise<void> {
    if (options.learn === false || content.some((part) => part.type === "tool-call" && !part.providerExecuted)) return;
    const messages = JSON.parse(JSON.stringify([...call.prompt, { role: "assistant", content }], withoutFiles));
    await client.ingestSession({ messages, user, agent, sourceRef }, { timeoutMs: 30_000, retries: 1 }).catch(onError);
  }

  if (typeof options.user !== "function") currentUser();
  return {
    async wrapGenerate({ model, params }) {
      const user = currentUser();
      const result = await model.doGenerate(await withMemories(params, user));
      await learn(params, user, result.content);
      return result;
    },
    async wrapStream({ model, params }) {
      const user = currentUser();
      const result = await model.doStream(await withMemories(params, user));
      const said = { type: "text", text: "" };
      const content: Part[] = [said];
      const stream = result.stream.pipeThrough(
        new TransformStream({
          async transform(part, controller) {
            if (part.type === "text-delta") said.text += part.delta;
            if (part.type === "tool-call" || part.type === "tool-result") content.push(part);
            // Before the last part, since a serverless function may be frozen as soon as its stream has ended.
            if (part.type === "finish") await learn(params, user, content);
            controller.enqueue(part);
          },
        }),
      );
      return { ...result, stream };
    },
  };
}

/** The text of the user's last message, less its middle if it is very long. */
function question(call: Call): string {
  const parts = call.prompt.filter((message) => message.role === "user").at(-1)?.content ?? [];
  const text = parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
  const half = QUESTION_UNITS / 2;
  return wellFormed(text.length > QUESTION_UNITS ? `${text.slice(0, half)}\n${text.slice(-half)}` : text);
}

/** Images and files teach nothing, and a few would take a run past its size limit. */
function withoutFiles(_name: string, value: unknown): unknown {
  if (typeof value === "string") return wellFormed(value);
  return /^(file|image|media|reasoning-file)/.test((value as Part | null)?.type ?? "") ? { type: "file" } : value;
}

function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}
