import assert from "node:assert/strict";
import { test } from "node:test";
import { deflateRawSync } from "node:zlib";
import { CHANNEL, load, plain, settle } from "./harness.mjs";

const Channel = load(CHANNEL)("CatagentChannel");
const PART = 120_000;

function connect(serve) {
  const messages = [];
  const channel = new Channel((packets) => messages.push(plain(packets)), serve);
  return { channel, messages, sent: () => messages.flat() };
}

test("answers reach the right calls, in any order", async () => {
  const { channel } = connect();
  const events = [];
  const first = channel.call("a", {}, { onEvent: (event) => events.push(event) });
  const second = channel.call("b", {});
  channel.receive([
    { kind: "error", id: 2, body: '{"errorCode":"not_found","message":"Gone.","field":"id"}' },
    { kind: "event", id: 1, body: "7" },
    { kind: "result", id: 1, body: '"done"' },
    { kind: "event", id: 1, body: "8" },
  ]);
  await assert.rejects(second, { errorCode: "not_found", message: "Gone.", field: "id" });
  assert.deepEqual([await first, events], ["done", [7]]);
});

test("a large value is split without cutting a surrogate pair", async () => {
  const { channel, sent } = connect();
  const text = "😀".repeat(PART);
  channel.call("a", text);
  await settle();
  assert.deepEqual(
    sent().map(({ more }) => !!more),
    [true, true, false],
  );
  assert.ok(sent().every(({ body }) => body.isWellFormed() && body.length <= PART));
  assert.equal(
    JSON.parse(
      sent()
        .map(({ body }) => body)
        .join(""),
    ),
    text,
  );
});

test("a large call waits for acknowledgements, and only holds up its own lane", async () => {
  const { channel, sent } = connect();
  channel.call("large", "x".repeat(15 * PART), { lane: "one" });
  channel.call("behind", {}, { lane: "one" });
  channel.call("other", {});
  await settle();
  assert.deepEqual(
    sent().map(({ method }) => method),
    [...Array(12).fill("large"), "other"],
  );
  channel.receive([{ kind: "ack" }]);
  await settle();
  assert.deepEqual(
    sent()
      .slice(13)
      .map(({ method }) => method),
    [...Array(4).fill("large"), "behind"],
  );
});

test("the first packets of a burst are sent at once, and the rest share a message", async () => {
  const { channel, messages } = connect();
  for (let i = 0; i < 20; i++) channel.call("a", i);
  assert.equal(messages.length, 8);
  await settle();
  assert.deepEqual(
    messages.map(({ length }) => length),
    [...Array(8).fill(1), 12],
  );
});

test("a binary payload is sent in base64 before the body", () => {
  const { channel, sent } = connect();
  channel.call("a", {}, { payload: Uint8Array.of(0, 255).buffer });
  assert.deepEqual(
    sent().map(({ data, body }) => data ?? body),
    ["AP8=", "{}"],
  );
});

test("parts are joined and acknowledged, and compressed ones keep their place in the order", async () => {
  const { channel, sent } = connect();
  const events = [];
  const result = channel.call("a", {}, { onEvent: (event) => events.push(event) });
  channel.receive([
    { kind: "event", id: 1, body: deflateRawSync('"caf').toString("base64"), deflated: true, more: true },
    { kind: "event", id: 1, body: 'é"' },
    { kind: "result", id: 1, data: "AP8=", more: true },
    { kind: "result", id: 1, body: '{"size":2}' },
  ]);
  const { size, payload } = await result;
  assert.deepEqual([events, size, [...payload[0]]], [["café"], 2, [0, 255]]);
  assert.equal(sent().filter(({ kind }) => kind === "ack").length, 2);
});

test("a part that cannot be decompressed fails its call", async () => {
  const { channel } = connect();
  const result = channel.call("a", {});
  channel.receive([{ kind: "result", id: 1, body: "////", deflated: true, more: true }]);
  await assert.rejects(result, { errorCode: "internal_error" });
});

test("a value that is not JSON is rejected before anything is sent", async () => {
  const { channel, sent } = connect();
  await assert.rejects(channel.call("a", { n: 1n }), { errorCode: "invalid_argument" });
  assert.deepEqual(sent(), []);
});

test("a signal sends a cancel only while the call is pending", async () => {
  const { channel, sent } = connect();
  const controller = new AbortController();
  for (const method of ["finished", "pending"]) channel.call(method, {}, { signal: controller.signal });
  channel.receive([{ kind: "result", id: 1, body: "null" }]);
  controller.abort();
  assert.deepEqual(sent().slice(2), [{ kind: "cancel", id: 2 }]);
});

test("a call from the host goes to its parent call's handler, which may throw anything", async () => {
  const { channel, sent } = connect((method) => method);
  channel.call("a", {}, { onCall: () => Promise.reject({ odd: true }) });
  channel.receive([
    { kind: "call", id: 1, method: "ping", body: "{}" },
    { kind: "call", id: 2, parent: 1, method: "tool.run", body: "{}" },
  ]);
  await settle();
  assert.deepEqual(
    sent()
      .slice(1)
      .map(({ kind, id, body }) => [kind, id, JSON.parse(body)]),
    [
      ["result", 1, "ping"],
      ["error", 2, { message: '{"odd":true}' }],
    ],
  );
});

test("closing rejects pending calls and aborts running handlers", async () => {
  const signals = [];
  const { channel } = connect((_method, _params, signal) => new Promise(() => signals.push(signal)));
  const pending = channel.call("a", {});
  channel.receive([{ kind: "call", id: 1, method: "wait", body: "{}" }]);
  channel.close({ errorCode: "host_unavailable", message: "Stopped." });
  await assert.rejects(pending, { errorCode: "host_unavailable" });
  assert.equal(signals[0].aborted, true);
});
