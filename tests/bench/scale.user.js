// ==UserScript==
// @name    Timings at scale
// @match   http://127.0.0.1/*
// @grant   CAT.agent.conversation
// @grant   CAT.agent.opfs
// @require timing.js
// ==/UserScript==

// Each thing at two sizes, so that a cost which grows faster than the work shows. features.py stores the conversations.

const { conversation, opfs } = CAT.agent;
const number = (count) => count.toLocaleString("en");

function check(ok, what) {
  if (!ok) throw new Error(`wrong result: ${what}`);
}

function noise(megabytes) {
  const bytes = new Uint8Array(megabytes * 1e6);
  for (let at = 0; at < bytes.length; at += 50_000) crypto.getRandomValues(bytes.subarray(at, at + 50_000));
  return bytes;
}

async function files() {
  const prose = await (await fetch("/prose")).text();
  for (const mb of [1, 8, 80]) {
    const text = prose.repeat(Math.ceil((mb * 1e6) / prose.length)).slice(0, mb * 1e6);
    const times = mb < 80 ? 7 : 3;
    await time(`files: write ${mb} MB of prose`, times, () => opfs.write("a.txt", text));
    await time(`files: read ${mb} MB of prose`, times, async () =>
      check((await opfs.read("a.txt")).content === text, "prose"),
    );
    const blob = new Blob([noise(mb)]);
    await time(`files: write ${mb} MB of noise`, times, () => opfs.write("a.bin", blob));
    await time(`files: read ${mb} MB of noise`, times, async () =>
      check((await opfs.read("a.bin", "blob")).data.size === blob.size, "noise"),
    );
  }
}

async function overtaking() {
  const blob = new Blob([noise(80)]);
  const transfers = { write: () => opfs.write("b.bin", blob), read: () => opfs.read("b.bin", "blob") };
  await time("small call: alone", 101, () => conversation.get("none"));
  for (const [name, transfer] of Object.entries(transfers)) {
    const spent = [];
    let done = false;
    const ended = transfer().finally(() => {
      done = true;
    });
    while (!done) {
      const start = performance.now();
      await conversation.get("none");
      spent.push(performance.now() - start);
    }
    await ended;
    await report({ name: `small call: during an 80 MB ${name}`, ms: middle(spent) });
    await report({ name: `small call: during an 80 MB ${name}, longest`, ms: Math.max(...spent) });
  }
}

/** Each delta holds the time at which it was sent. Both clocks are read against the same request made directly. */
async function paced() {
  const order = JSON.stringify({ deltas: 300, gap: 20, clock: true });
  const delaysOf = (text) =>
    [...text.matchAll(/@([\d.]+)/g)].map((sent) => performance.timeOrigin + performance.now() - sent[1]);
  const [ours, direct] = [[], []];
  for await (const chunk of await (await conversation.create()).chatStream(order)) {
    if (chunk.type === "content_delta") ours.push(...delaysOf(chunk.content));
  }
  const body = JSON.stringify({ messages: [{ role: "user", content: order }] });
  // Firefox lets no userscript read a fetch in pieces.
  if (Object.is(globalThis, window)) {
    const answer = await fetch("/v1/chat/completions", { method: "POST", body });
    for await (const text of answer.body.pipeThrough(new TextDecoderStream())) direct.push(...delaysOf(text));
    await report({ name: "paced stream: delay beyond that of fetch", ms: middle(ours) - middle(direct) });
  }
  await report({
    name: "paced stream: 99th percentile beyond the median",
    ms: ours.sort((a, b) => a - b)[296] - middle(ours),
  });
}

async function long() {
  for (const count of [1000, 10_000]) {
    const size = `${number(count)} messages`;
    const opened = [];
    await time(`${size}: get(), cold`, 5, async (i) => opened.push(await conversation.get(`${count}-${i}`)));
    await time(`${size}: a turn, cold`, 5, (i) => opened[i].chat("Go on"));
    await time(`${size}: a turn`, 11, () => opened[4].chat("Go on"));
    await time(`${size}: getMessages()`, 5, async () =>
      check((await opened[4].getMessages()).length > count, "history"),
    );
  }
  await time("20,000 stored: create and a turn", 41, async () => (await conversation.create()).chat("Hi"));
}

async function media() {
  const kinds = { image: ["\x89PNG\r\n\x1a\n", 0], file: ["%PDF-1.4\n", 1] };
  for (const [type, [start, copy]] of Object.entries(kinds)) {
    for (const mb of [2, 20]) {
      const size = `${mb} MB ${type === "file" ? "PDF" : type} after 1,000 messages`;
      await opfs.write("uploads/a", new Blob([Uint8Array.from(start, (c) => c.charCodeAt(0)), noise(mb)]));
      const conv = await conversation.get(`1000-${2 * copy + (mb > 2)}`);
      await conv.chat("Go on");
      await time(`${size}: its turn`, 1, () => conv.chat([{ type, attachmentId: "a" }]));
      await time(`${size}: later turns`, 7, () => conv.chat("Go on"));
    }
  }
}

async function many() {
  const order = JSON.stringify({ deltas: 100, gap: 0 });
  const one = async () => {
    let length = 0;
    for await (const chunk of await (await conversation.create()).chatStream(order)) {
      if (chunk.type === "content_delta") length += chunk.content.length;
    }
    check(length === 500, "stream");
  };
  for (const length of [20, 200, 1000]) {
    await time(`${number(length)} conversations at once`, 3, () => Promise.all(Array.from({ length }, one)));
  }
}

async function argument() {
  for (const kb of [100, 1000]) {
    const handler = ({ text }) => check(text.length === kb * 1000, "argument");
    await time(`a ${number(kb)} KB tool argument in pieces of 20 characters`, 3, async () => {
      const conv = await conversation.create({ tools: [{ name: "take", handler }] });
      let status;
      for await (const chunk of await conv.chatStream(JSON.stringify({ tool: "take", kb }))) {
        status = chunk.toolCall?.status ?? status;
      }
      check(status === "completed", "call");
    });
  }
}

await runParts({ paced, long, media, many, argument, files, overtaking });
