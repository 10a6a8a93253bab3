// Streams 5,000 deltas at once in each wire format, with events of the size that the vendors send.
// Like provider.mjs, it prints its base URL and then each POST /result, and GET / is a page for the userscript.
import http from "node:http";

const DELTAS = 5000;
const text = "lorem ";
const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const named = (value) => `event: ${value.type}\n${data(value)}`;

const chat = (delta, finish_reason = null) =>
  data({
    id: "chatcmpl-bench",
    object: "chat.completion.chunk",
    created: 1,
    model: "bench",
    choices: [{ index: 0, delta, finish_reason }],
  });
const gemini = (finishReason) =>
  data({
    candidates: [{ content: { parts: [{ text }], role: "model" }, finishReason, index: 0 }],
    usageMetadata: { promptTokenCount: 9, candidatesTokenCount: 1, totalTokenCount: 10 },
    modelVersion: "bench",
    responseId: "bench",
  });
const item = {
  type: "message",
  id: "msg_bench",
  content: [{ type: "output_text", text: text.repeat(DELTAS) }],
};

// By the end of the path: what comes first, each delta, and what comes last.
const STREAMS = {
  "/chat/completions": ["", chat({ content: text }), `${chat({}, "stop")}data: [DONE]\n\n`],
  "/responses": [
    "",
    named({
      type: "response.output_text.delta",
      sequence_number: 1,
      item_id: item.id,
      output_index: 0,
      content_index: 0,
      delta: text,
      logprobs: [],
    }),
    named({ type: "response.output_item.done", output_index: 0, item }) +
      named({ type: "response.completed", response: { output: [item] } }),
  ],
  "/messages": [
    named({ type: "content_block_start", index: 0, content_block: { type: "text", text: "" } }),
    named({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } }),
    named({ type: "message_stop" }),
  ],
  "alt=sse": ["", gemini(), data({ candidates: [{ finishReason: "STOP" }] })],
};

const server = http.createServer({ noDelay: true }, async (request, response) => {
  const body = Buffer.concat(await request.toArray());
  const stream = Object.entries(STREAMS).find(([end]) => request.url.endsWith(end))?.[1];
  if (request.url === "/result") console.log(String(body));
  response.writeHead(200, { "content-type": stream ? "text/event-stream" : "text/html" });
  if (!stream) return response.end("<!doctype html><title>bench</title>");
  response.write(stream[0]);
  for (let i = 0; i < DELTAS; i++) response.write(stream[1]);
  response.end(stream[2]);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
