/** A stand-in model, so that the example needs no account. It gives the `replies` in turn, then its instructions. */

import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";

export function scriptedModel(replies = []) {
  const reply = ({ prompt }) => {
    const instructions = prompt.flatMap(({ role, content }) => (role === "system" ? [content] : [])).join("\n");
    const part = replies.shift() ?? { type: "text", text: instructions || "I was told nothing." };
    const finishReason = { unified: part.type === "text" ? "stop" : "tool-calls" };
    return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
  };
  return new MockLanguageModelV4({
    doGenerate: async (call) => reply(call),
    doStream: async (call) => {
      const { content: [part], finishReason, usage } = reply(call);
      const text = ["start", "delta", "end"].map((stage) => ({ type: `text-${stage}`, id: "1", delta: part.text }));
      const chunks = [...(part.type === "text" ? text : [part]), { type: "finish", finishReason, usage }];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
}
