import assert from "node:assert/strict";
import { test } from "node:test";
import { CHANNEL, fakeConnection, load, plain } from "./harness.mjs";

function scriptWith(...grants) {
  const files = ["api", "values", "http", "request"].map((name) => `script/${name}.js`);
  const [globalsFor, ...parts] = load([...CHANNEL, ...files], {
    console: { error() {} },
    location: { href: "https://example.com/page/" },
    navigator: { userAgent: "Test", languages: ["en"] },
  })("[catagentGlobals, catagentValues, catagentRequests]");
  const connection = fakeConnection();
  const globals = globalsFor(
    parts.map((create) => create(connection, { name: "s", grants })),
    grants,
  );
  return { ...globals, calls: connection.calls, called: connection.called };
}

async function request(details, headers, ...chunks) {
  const { GM, calls, called } = scriptWith("GM_xmlhttpRequest");
  const response = GM.xmlHttpRequest({ url: "../api", ...details });
  await Promise.race([called, response]);
  calls[0].onEvent({ status: 200, statusText: "OK", url: "https://example.com/api", headers });
  for (const chunk of chunks) calls[0].onEvent({ payload: [Uint8Array.from(chunk)] });
  calls[0].resolve(null);
  return { sent: calls[0].params, response: await response };
}

test("a script gets only the functions that it was granted", () => {
  const { GM, calls: _calls, called: _called, ...globals } = scriptWith("GM_setValue", "toString");
  assert.deepEqual([Object.keys(globals), Object.keys(GM)], [["CAT", "GM_setValue"], ["setValue"]]);
});

test("another tab's change is ignored until our own later write is confirmed", () => {
  const { GM_getValue, GM_setValue, calls } = scriptWith("GM_getValue", "GM_setValue");
  const { onEvent } = calls[0];
  onEvent([["k", "1"]]);
  GM_setValue("k", 2);
  onEvent([["k", "3"]]);
  assert.equal(GM_getValue("k"), 2);
  onEvent([["k"], ["k", "4"]]);
  assert.equal(GM_getValue("k"), 4);
  onEvent([["k", null]]);
  assert.equal(GM_getValue("k", "default"), "default");
});

test("a write that the host refuses is undone", async () => {
  const { GM, GM_getValue, calls } = scriptWith("GM_getValue", "GM_setValue");
  calls[0].onEvent([["k", "[1]"]]);
  const writing = GM.setValue("k", "too large");
  calls[1].reject({ errorCode: "quota_exceeded" });
  await assert.rejects(writing, { errorCode: "quota_exceeded" });
  GM_getValue("k").push(2);
  assert.deepEqual(plain(GM_getValue("k")), [1]);
});

test("request headers are normalised, and the script's own win", async () => {
  const headers = { "User-Agent": " Mine ", "X-Number": 1, "X-None": null };
  const { sent } = await request({ headers, user: "é", password: "p", cookie: "a=b" }, []);
  assert.equal(sent.url, "https://example.com/api");
  assert.deepEqual(sent.headers, {
    "user-agent": "Mine",
    "accept-language": "en",
    "x-number": "1",
    cookie: "a=b",
    authorization: "Basic w6k6cA==",
  });
});

test("text is decoded by the response's charset, even when a character is split", async () => {
  const cases = [
    ['text/plain; charset="ISO-8859-1"', [0xe9]],
    ["text/plain", [0xc3], [0xa9]],
    ["text/plain; charset=unknown", [0xc3, 0xa9]],
  ];
  for (const [type, ...chunks] of cases) {
    const { response } = await request({}, [["content-type", type]], ...chunks);
    assert.deepEqual([response.responseText, response.responseHeaders], ["é", `content-type: ${type}\r\n`]);
  }
});

test("invalid JSON gives null, and a compressed response has no known length", async () => {
  const headers = [
    ["content-length", "9"],
    ["content-encoding", "gzip"],
  ];
  const { response } = await request({ responseType: "json" }, headers, Buffer.from("{"));
  assert.deepEqual([response.response, response.lengthComputable], [null, false]);
});
