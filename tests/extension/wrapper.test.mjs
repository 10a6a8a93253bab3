import assert from "node:assert/strict";
import { test } from "node:test";
import { load, settle, source } from "./harness.mjs";

// The module has no imports, so without `export` it is a classic script.
const wrap = load([], {
  chrome: { runtime: { dynamicId: "id" } },
  fetch: async (path) => new Response(source(path.slice(1))),
})(`${source("background/wrapper.js").replace(/^export /gm, "")}\nwrap`);

const SCRIPT = {
  id: "s",
  name: "Test",
  code: "report('ran')",
  libraries: [],
  resources: {},
  grants: [],
  placement: {},
  guard: null,
  runAt: "document-idle",
  info: { version: "1" },
};

/** Wraps a script, runs it in a new scope, and returns what it reported. */
async function run(changes, globals = {}) {
  const reports = [];
  const report = (value) => reports.push(value);
  const evaluate = load([], { report, console: { error: report }, addEventListener() {}, ...globals });
  evaluate("globalThis.window = globalThis");
  for (const { code } of (await wrap({ ...SCRIPT, ...changes }, "secret-token")).js) evaluate(code);
  await settle();
  return reports;
}

test("a script without grants runs in the page's world, and its code has no token", async () => {
  const { world, js } = await wrap(SCRIPT, "secret-token");
  assert.deepEqual([world, js.length, js[0].code.includes("secret-token")], ["MAIN", 1, false]);
  assert.deepEqual(await run({ code: "await 0; report(GM.info.version); return // a comment" }), ["1"]);
});

test("libraries run first and see no module loader, but line numbers stay the author's", async () => {
  const changes = {
    code: "report(helper);\nreport(/user\\.js:(\\d+)/.exec(new Error().stack)[1])",
    libraries: ["// A library\nvar helper = typeof define // no semicolon"],
  };
  assert.deepEqual(await run(changes, { define() {} }), ["undefined", "2"]);
});

test("regular expressions decide where a script runs", async () => {
  const guard = [[["^https://a\\.example/", "i"]], [["/private", ""]]];
  const runsAt = async (href) => (await run({ guard }, { location: { href } })).length > 0;
  const urls = ["https://A.example/", "https://a.example/private", "https://b.example/"];
  assert.deepEqual(await Promise.all(urls.map(runsAt)), [true, false, false]);
});

test("a script's name cannot add code", async () => {
  assert.deepEqual(await run({ name: '"\nreport("injected")//\ud800' }), ["ran"]);
});

test("each grant loads every file that it needs", async () => {
  const agent = ["conversation", "model", "skills", "opfs", "dom", "task"].map((name) => `CAT.agent.${name}`);
  for (const grant of [...agent, "GM_setValue", "GM_xmlhttpRequest", "GM_download", "GM_addStyle"]) {
    const reports = await run(
      { grants: [grant], code: `report(!!${grant})` },
      { chrome: { runtime: { connect() {} } } },
    );
    assert.deepEqual(reports, [true], grant);
  }
});

test("a script with grants does not run in a world that is shared", async () => {
  const reports = await run({ grants: ["GM_log"] });
  assert.equal(reports.length, 1);
  assert.match(reports[0], /did not run "Test"/);
});
