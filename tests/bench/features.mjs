// The server of features.user.js. It prints its URL, and then each body posted to /result.
// GET /page?kb=N is an article of about that size. As a model, it reads the last message as JSON:
// {tool, args} calls that tool, and {deltas} streams that many, 5 ms apart. Anything else gets one word.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const section = (i) =>
  `<section><h2>Part ${i}</h2><p>Some <a href="/${i}">linked</a> words, number ${i}. ${"More plain words follow here. ".repeat(26)}</p>
  <ul><li>One<li>Two</ul><button>Choose ${i}</button></section>\n`;
const event = (delta, finish_reason) =>
  `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;

async function complete({ messages }, response) {
  const { role, content } = messages.at(-1);
  const { tool, args, deltas = 1 } = role === "user" && content.startsWith("{") ? JSON.parse(content) : {};
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (tool)
    response.write(
      event({
        tool_calls: [{ index: 0, id: "a", function: { name: tool, arguments: JSON.stringify(args) } }],
      }),
    );
  for (let i = 0; !tool && i < deltas && !response.destroyed; i++) {
    if (i) await sleep(5);
    response.write(event({ content: "word " }));
  }
  response.end(`${event({}, "stop")}data: [DONE]\n\n`);
}

const server = createServer({ noDelay: true }, async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
  const body = await text(request);
  if (pathname.endsWith("/completions")) return complete(JSON.parse(body), response);
  if (pathname === "/result") console.log(body);
  const sections = Array.from({ length: Number(searchParams.get("kb")) * 1.06 }, (_, i) => section(i));
  response
    .writeHead(200, { "content-type": "text/html" })
    .end(`<!doctype html><title>Article</title>${sections.join("")}`);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
