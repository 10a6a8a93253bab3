// The layout of the options page: its navigation, the current section, and a warning if the host is down.

import { status } from "../host.js";
import { fill, make, problemText, repeat, withCode } from "../view.js";
import { backup } from "./backup.js";
import { conversations } from "./conversations.js";
import { models } from "./models.js";
import { permissions } from "./permissions.js";
import { scripts } from "./scripts.js";
import { servers } from "./servers.js";
import { setup } from "./setup.js";
import { skills } from "./skills.js";
import { tasks } from "./tasks.js";
import { usage } from "./usage.js";

/**
 * @typedef {object} Visit
 * @property {string[]} path The parts of the URL's hash after the section's name.
 * @property {AbortSignal} signal Aborts when the user leaves the section, or when it is redrawn.
 * @property {() => Promise<void>} redraw
 *
 * @typedef {(visit: Visit) => Promise<Node>} Section
 */

/** @type {Record<string, [string, Section]>} */
const SECTIONS = {
  setup: ["Set-up", setup],
  models: ["Models", models],
  conversations: ["Conversations", conversations],
  scripts: ["Scripts", scripts],
  skills: ["Skills", skills],
  servers: ["MCP and search", servers],
  tasks: ["Tasks", tasks],
  permissions: ["Permissions", permissions],
  usage: ["Usage", usage],
  backup: ["Backup", backup],
};

const links = Object.entries(SECTIONS).map(([name, [label]]) => make("a", { href: `#${name}` }, label));
const brand = make(
  "b",
  { className: "row" },
  make("img", { src: "icon.png", alt: "", width: 24 }),
  "catagent",
);
const outage = make("p", { className: "caution", role: "alert", hidden: true });
const main = make("main", { tabIndex: -1 });
fill(document.body, make("nav", {}, brand, links), outage, main);

let visit = new AbortController();
let failed = false;

async function draw() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [wanted = "", ...path] = location.hash.slice(1).split("/").map(decodeURIComponent);
  const name = Object.hasOwn(SECTIONS, wanted) ? wanted : "setup";
  const [label, section] = SECTIONS[name] ?? ["", setup];
  document.title = `${label} · catagent`;
  for (const link of links) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  failed = false;
  const content = await section({ path, signal, redraw: draw }).catch((error) => {
    failed = error.errorCode === "host_unavailable";
    return make("div", {}, problemText(error.message));
  });
  if (signal.aborted) return;
  const hadFocus = main.contains(document.activeElement);
  fill(main, content);
  if (hadFocus) main.focus();
}

addEventListener("hashchange", draw);
draw();

// `catagent browser` opens this page with ?then=URL. We go to that URL once the scripts are registered.
const destination = new URLSearchParams(location.search).get("then");
repeat(destination ? 100 : 1000, new AbortController().signal, async () => {
  const now = await status();
  if (!now) return;
  outage.hidden = !now.hostProblem;
  if (outage.dataset.text !== now.hostProblem)
    fill(outage, withCode(now.hostProblem ?? "")).dataset.text = now.hostProblem;
  if (now.hostProblem) return;
  if (destination && now.scripts) {
    await chrome.tabs.update((await chrome.tabs.getCurrent())?.id, { url: destination });
    await new Promise(() => {});
  } else if (failed) await draw();
});
