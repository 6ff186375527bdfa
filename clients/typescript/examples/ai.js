import { generateText, wrapLanguageModel } from "ai";
import { hivedMemory } from "hived-client/ai";

import { scriptedModel } from "./scripted.js";

const model = wrapLanguageModel({ model: scriptedModel(), middleware: hivedMemory({ user: "ana" }) });

for (const prompt of ["I am vegetarian. Never suggest meat.", "What should I cook tonight?"]) {
  console.log((await generateText({ model, prompt })).text);
}
