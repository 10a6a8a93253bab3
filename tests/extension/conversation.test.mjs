import assert from "node:assert/strict";
import { test } from "node:test";
import { CHANNEL, collect, fakeConnection, load, plain, settle } from "./harness.mjs";

const files = ["stream", "options", "blobs", "conversation"].map((name) => `script/${name}.js`);
const [Stream, Conversation, blobs] = load([...CHANNEL, ...files])(
  "[CatagentStream, CatagentConversation, catagentBlobs]",
);
const INFO = { id: "c", title: "New", modelId: "m", background: false };

async function create(options, info = INFO) {
  const connection = fakeConnection();
  const created = Conversation.namespace(connection).create(options);
  connection.calls.pop().resolve({ ...info });
  return { conversation: await created, calls: connection.calls };
}

test("tool deltas become a snapshot of the whole call, and a new round starts afresh", async () => {
  const stream = new Stream();
  const delta = { type: "tool_delta", index: 0, id: "1", name: "t" };
  stream.add({ ...delta, content: '{"a"' });
  stream.add({ ...delta, content: ":1}" });
  stream.add({ type: "tool_update", index: 0, status: "completed", result: "" });
  stream.add({ type: "new_message" });
  stream.add({ ...delta, content: "{}" });
  stream.end(null);
  const chunks = await collect(stream.read());
  assert.deepEqual(
    chunks.map(({ type, toolCall }) => [type, toolCall?.arguments, toolCall?.status]),
    [
      ["tool_call", '{"a"', "pending"],
      ["tool_call", '{"a":1}', "pending"],
      ["tool_call", '{"a":1}', "completed"],
      ["tool_call_complete", '{"a":1}', "completed"],
      ["new_message", undefined, undefined],
      ["tool_call", "{}", "pending"],
    ],
  );
});

test("after a sync chunk, deltas continue the calls that it listed", async () => {
  const stream = new Stream();
  stream.add({ type: "sync", streamingMessage: { toolCalls: [{ id: "1", name: "t", arguments: "[1" }] } });
  stream.add({ type: "tool_delta", index: 0, id: "1", name: "t", content: "]" });
  stream.end(null);
  assert.equal((await collect(stream.read()))[1].toolCall.arguments, "[1]");
});

for (const background of [false, true]) {
  test(`leaving a stream early ${background ? "keeps a background turn" : "cancels the turn"}`, async () => {
    const { conversation, calls } = await create({}, { ...INFO, background });
    const starting = conversation.chatStream("hi");
    const [call] = calls;
    call.signal.addEventListener("abort", () => call.reject({ errorCode: "cancelled" }));
    call.onEvent([
      { type: "started", title: "Hi", modelId: "m" },
      { type: "content_delta", content: "a" },
    ]);
    for await (const _chunk of await starting) break;
    assert.deepEqual([call.signal.aborted, conversation.title], [!background, "Hi"]);
  });
}

test("a failure rejects chatStream before the turn is accepted, and is a chunk afterwards", async () => {
  const { conversation, calls } = await create();
  const [refused, accepted] = [conversation.chatStream("a"), conversation.chatStream("b")];
  calls[1].onEvent([]);
  for (const call of calls) call.reject({ errorCode: "auth", message: "No." });
  await assert.rejects(refused, { errorCode: "auth" });
  assert.deepEqual(await collect(await accepted), [{ type: "error", error: "No.", errorCode: "auth" }]);
});

test("invalid options are rejected with their name", async () => {
  const cases = [
    [[], /must be an object/],
    [{ tools: {} }, /`tools` must be an array/],
    [{ tools: [{ name: "t" }] }, /`tools\[0\].handler`/],
    [{ maxIterations: Number.NaN }, /`maxIterations` cannot be NaN/],
    [{ system() {} }, /`system` cannot be a function/],
    [{ commands: { help() {} } }, /starts with \//],
    [{ commands: { "/help": "text" } }, /must be a function/],
  ];
  const { create } = Conversation.namespace(fakeConnection());
  for (const [options, message] of cases)
    await assert.rejects(create(options), { errorCode: "invalid_argument", message });
});

test("a signal that is already aborted sends nothing", async () => {
  const { conversation, calls } = await create();
  await assert.rejects(conversation.chat("hi", { signal: AbortSignal.abort() }), { errorCode: "cancelled" });
  assert.deepEqual(calls, []);
});

test("a command runs in the script, and other text with a slash goes to the model", async () => {
  const { conversation, calls } = await create({ commands: { "/echo": (args) => args } });
  const reply = await conversation.chat([{ type: "text", text: "  /echo  a b " }]);
  assert.deepEqual([reply.content, reply.command, calls.length], ["a b", true, 0]);
  for (const text of ["/new", "/new idea", "/echoes", "say /echo"]) conversation.chat(text);
  await settle();
  assert.deepEqual(
    calls.map(({ method }) => method),
    ["conversation.clear", ...Array(3).fill("conversation.chat")],
  );
});

test("a chat's tool replaces the conversation's tool of the same name", async () => {
  const tool = (result) => ({ name: "t", description: result, handler: ({ n }) => `${result} ${n}` });
  const { conversation, calls } = await create({ tools: [tool("old")] });
  conversation.chat("go", { tools: [tool("new")] });
  assert.deepEqual(calls[0].params.tools, [{ name: "t", description: "new" }]);
  assert.equal((await calls[0].onCall({ name: "t", arguments: { n: 1 } })).value, "new 1");
});

test("binary attachments survive JSON, and text attachments stay text", async () => {
  const view = Uint8Array.of(9, 0, 255).subarray(1);
  const attachments = [
    { data: "data:,text" },
    { data: view },
    { data: new Blob(["a"], { type: "text/csv; charset=utf-8" }) },
  ];
  const result = blobs.unpack(plain(await blobs.pack({ content: "", attachments })));
  const [text, bytes, csv] = result.attachments.map(({ data }) => data);
  assert.deepEqual(
    [text, [...new Uint8Array(await bytes.arrayBuffer())], csv.type],
    ["data:,text", [0, 255], "text/csv"],
  );
  assert.deepEqual(plain(await blobs.pack({ attachments: [] })), { value: { attachments: [] } });
});
