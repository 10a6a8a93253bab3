// ==UserScript==
// @name        Wire formats
// @description Times one long stream from every model, by turns, against wires.mjs
// @match       http://127.0.0.1/*
// @grant       CAT.agent.conversation
// @grant       CAT.agent.model
// ==/UserScript==

const ROUNDS = 21;
const report = (result) => fetch("/result", { method: "POST", body: JSON.stringify(result) });

await new Promise((resolve) => setTimeout(resolve, 5000)); // A new browser is busy at first.
const times = new Map((await CAT.agent.model.list()).map(({ id }) => [id, []]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [model, spent] of times) {
    const start = performance.now();
    let length = 0;
    for await (const chunk of await (await CAT.agent.conversation.create({ model })).chatStream("go")) {
      if (chunk.type === "content_delta") length += chunk.content.length;
      if (chunk.type === "done" && length === 30_000) spent.push(performance.now() - start);
    }
  }
}
for (const [name, spent] of times) {
  const ms = spent.sort((a, b) => a - b)[ROUNDS >> 1];
  await report(spent.length === ROUNDS ? { name, ms } : { name, error: "wrong result" });
}
await report({ name: "end" });
