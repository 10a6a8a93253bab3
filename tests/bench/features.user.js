// ==UserScript==
// @name   Feature timings
// @match  http://127.0.0.1/*
// @exclude */page?*
// @grant  CAT.agent.conversation
// @grant  CAT.agent.dom
// @grant  CAT.agent.skills
// @grant  GM_getValue
// @grant  GM_setValue
// @grant  GM_xmlhttpRequest
// @require timing.js
// ==/UserScript==

// Times the features that workloads.user.js leaves out, against features.mjs. They have no targets.

const { conversation, dom, skills } = CAT.agent;

async function timeSkills() {
  const code =
    "// ==SkillScript==\n// @name echo\n// @param text string\n// ==/SkillScript==\nreturn args.text";
  const entry = (i) =>
    `---\nname: skill-${i}\ndescription: ${"What it is for. ".repeat(6)}\n---\n${"Step. ".repeat(3000)}`;
  const references = [{ name: "a.md", content: "Fact. ".repeat(10_000) }];
  await time("skills: install, 78 KB", 200, (i) =>
    skills.install(entry(i), [{ name: "a.js", code }], references),
  );
  await time("skills: list() of 200", 41, () => skills.list());
  for (const [name, offered] of [
    ["none", undefined],
    ["200", "auto"],
  ]) {
    const conv = await conversation.create({ skills: offered });
    await time(`skills: a turn offering ${name}`, 41, () => conv.chat("deltas=1"));
  }
  await time("skills: call in a new sandbox", 11, (i) => skills.call(`skill-${i}`, "echo"));
  const text = "x".repeat(1e6);
  await time("skills: call with 1 MB each way", 11, () => skills.call("skill-0", "echo", { text }));
}

async function timeGm() {
  await time("GM: setValue, stored", 101, (i) => GM.setValue("small", i));
  await time("GM: setValue of 1 MB, stored", 11, (i) => GM.setValue("large", `${i}`.padEnd(1e6)));
  await time("GM: 10,000 setValue, stored", 1, () =>
    Promise.all(Array.from({ length: 1e4 }, (_, i) => GM.setValue(i, i))),
  );
  await time("GM: 10,000 setValue of one key, stored", 1, () =>
    Promise.all(Array.from({ length: 1e4 }, (_, i) => GM.setValue("small", i))),
  );
  const large = "/page?kb=10000";
  await time("GM: xmlHttpRequest of 10 MB", 5, () => GM.xmlHttpRequest({ url: large }));
  await time("GM: 10 MB with fetch", 5, async () => (await fetch(large)).text());
  await time("GM: xmlHttpRequest", 41, () => GM.xmlHttpRequest({ url: "/last" }));
  await time("GM: the same with fetch", 41, async () => (await fetch("/last")).text());
}

/** The longest wait between two deltas of another conversation while `work` runs. They are sent 5 ms apart. */
async function longestGap(name, work) {
  const stream = await (await conversation.create({ ephemeral: true })).chatStream('{"deltas": 1e6}');
  let [done, last, ms] = [false, 0, 0];
  for await (const _chunk of stream) {
    if (last) ms = Math.max(ms, performance.now() - last);
    else {
      work().finally(() => {
        done = true;
      });
    }
    last = performance.now();
    if (done) break;
  }
  await report({ name, ms });
}

async function timePages() {
  const use = async (tool, args) => {
    const { toolCalls } = await (await conversation.create()).chat(JSON.stringify({ tool, args }));
    if (toolCalls[0].status !== "completed") throw new Error(toolCalls[0].result);
  };
  for (const kb of [50, 500, 5000]) {
    // Another site, or the page would share this one's thread.
    const url = `http://localhost:${location.port}/page?kb=${kb}`;
    const { tabId } = await dom.navigate(url);
    const readers = {
      readPage: () => dom.readPage({ tabId, maxLength: 1e9 }),
      get_tab_content: () => use("get_tab_content", { tab_id: tabId }),
      web_fetch: () => use("web_fetch", { url }),
    };
    for (const [name, read] of Object.entries(readers)) {
      await time(`${name}: ${kb} KB`, 5, read);
      if (kb === 5000) await longestGap(`${name}: longest gap in another stream`, read);
    }
    await use("close_tab", { tab_id: tabId });
  }
}

await runParts({ gm: timeGm, skills: timeSkills, reading: timePages });
