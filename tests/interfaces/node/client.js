// The TypeScript client, for the conformance suite: a call on each line of input, its outcome on one of output.

import { createInterface } from "node:readline";

import { Hived, HivedError } from "../../../clients/typescript/dist/index.js";

for await (const line of createInterface({ input: process.stdin })) {
  const { name, apiKey, request } = JSON.parse(line);
  try {
    const reply = await new Hived({ apiKey })[name[0].toLowerCase() + name.slice(1)](request);
    console.log(JSON.stringify({ reply }));
  } catch (error) {
    if (!(error instanceof HivedError)) throw error;
    console.log(JSON.stringify({ error: { code: error.code, message: error.message } }));
  }
}
