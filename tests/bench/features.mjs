// The server of features.user.js and scale.user.js. It prints its URL, and then each body posted to /result.
// GET /page?kb=N is an article of about that size, and GET /prose is our manual.
// As a model, it reads the last message as JSON. {tool, args} calls that tool, and {tool, kb} does with a text of that
// size, in small pieces. {deltas, gap, clock} streams that many, `gap` ms apart. Anything else gets one word.

import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const DOCS = new URL("../../docs/", import.meta.url);
const PROSE = readdirSync(DOCS)
  .filter((name) => name.endsWith(".md"))
  .map((name) => readFileSync(new URL(name, DOCS), "utf8"))
  .join("");
const LONGEST_READ = 100_000; // A longer request is not parsed, so that our time is not counted as the product's.

const section = (i) =>
  `<section><h2>Part ${i}</h2><p>Some <a href="/${i}">linked</a> words, number ${i}. ${"More plain words follow here. ".repeat(26)}</p>
  <ul><li>One<li>Two</ul><button>Choose ${i}</button></section>\n`;
const event = (delta, finish_reason) =>
  `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
const call = (fields) => event({ tool_calls: [{ index: 0, id: "a", function: fields }] });

async function complete({ messages }, response) {
  const { role, content } = messages?.at(-1) ?? {};
  const order = role === "user" && content.startsWith("{") ? JSON.parse(content) : {};
  const { tool, args, kb, deltas = 1, gap = 5, clock } = order;
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (kb) {
    const pieces = call({ arguments: "twenty letters here." }).repeat(kb * 50);
    response.write(call({ name: tool, arguments: '{"text":"' }) + pieces + call({ arguments: '"}' }));
  } else if (tool) response.write(call({ name: tool, arguments: JSON.stringify(args) }));
  for (let i = 0; !tool && i < deltas && !response.destroyed; i++) {
    if (i && gap) await sleep(gap);
    response.write(event({ content: clock ? `@${performance.timeOrigin + performance.now()} ` : "word " }));
  }
  response.end(`${event({}, "stop")}data: [DONE]\n\n`);
}

const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
  const parts = await request.toArray();
  const short = parts.reduce((sum, { length }) => sum + length, 0) <= LONGEST_READ;
  const body = short ? String(Buffer.concat(parts)) : "{}";
  if (pathname.endsWith("/completions")) return complete(JSON.parse(body), response);
  if (pathname === "/prose") return response.end(PROSE);
  if (pathname === "/result") console.log(body);
  const sections = Array.from({ length: Number(searchParams.get("kb")) * 1.06 }, (_, i) => section(i));
  response
    .writeHead(200, { "content-type": "text/html" })
    .end(`<!doctype html><title>Article</title>${sections.join("")}`);
});
server.listen({ port: 0, host: "127.0.0.1", backlog: 2048 }, () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
