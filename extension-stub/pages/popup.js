// The toolbar's popup.

import { call, status } from "./host.js";
import { costText, fill, make, problemText, repeat, spentToday, toggle, tokenText } from "./view.js";

const POLL_MS = 500;
const switched = new Set();

/** @param {FromHost.PopupScript} script */
function scriptRow({ id, name, enabled, problem, tokens, budget, commands }) {
  const change = (/** @type {boolean} */ on) => {
    switched.add(id);
    call("scripts.change", { id, enabled: on });
  };
  /** @param {FromHost.PopupCommand} command */
  const button = (command) => {
    const onclick = () => call("menu.run", command).then(() => close());
    return make("button", { className: "command", accessKey: command.accessKey, onclick }, command.label);
  };
  return make(
    "article",
    {},
    make(
      "label",
      { className: "row" },
      make("b", { className: "grow" }, name),
      toggle(name, enabled, change),
    ),
    tokens && make("div", { className: "faint" }, spentToday(tokens, budget)),
    switched.has(id) && make("div", { className: "faint" }, "Reload the page to apply this."),
    problemText(problem),
    commands.map(button),
  );
}

/** @param {FromHost.PopupTurn} turn */
function turnRow({ id, title, owner }) {
  const about = make("div", { className: "grow" }, title, make("div", { className: "faint" }, owner));
  const stop = make("button", { onclick: () => call("turns.stop", { id }) }, "Stop");
  return make("article", { className: "row" }, about, stop);
}

/** @param {FromHost.PopupState} state */
function sections({ scripts, turns, usage }) {
  /** @type {(heading: string, rows: Node[]) => Node} */
  const section = (heading, rows) => make("section", {}, make("h2", { className: "faint" }, heading), rows);
  const cost = usage.tokens ? `, ${costText(usage.cost, usage)}` : "";
  return [
    section(scripts.length ? "On this page" : "No script runs on this page", scripts.map(scriptRow)),
    turns.length && section("Running", turns.map(turnRow)),
    make(
      "footer",
      { className: "faint" },
      `Today: ${tokenText(usage.tokens, usage.estimated)} tokens${cost}`,
    ),
  ];
}

/** @param {number} tabId */
async function describe(tabId) {
  const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
  const urls = frames.sort((a, b) => a.frameId - b.frameId).map(({ url }) => url);
  const state = await call("popup.describe", {
    tab: tabId,
    urls,
    language: navigator.language,
    private: !!tab?.incognito,
  });
  const browser = await status();
  if (browser && !browser.allowed)
    throw new Error("User scripts are not allowed yet. Open Settings to see how to allow them.");
  for (const script of state.scripts) {
    script.problem = browser?.scripts?.find(({ id }) => id === script.id)?.problem ?? script.problem;
  }
  return state;
}

const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
const settings = make("button", { onclick: () => chrome.runtime.openOptionsPage() }, "Settings");
const header = make("header", { className: "row" }, make("h1", { className: "grow" }, "catagent"), settings);
let shown = "";
repeat(POLL_MS, new AbortController().signal, async () => {
  const state = await describe(tab?.id ?? -1).catch((error) => String(error.message));
  if (JSON.stringify(state) === shown) return;
  shown = JSON.stringify(state);
  const controls = () => [...document.querySelectorAll("input, button")];
  const focused = controls().indexOf(document.activeElement ?? document.body);
  const content = typeof state === "string" ? problemText(state) : sections(state);
  fill(document.body, header, content);
  /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus();
});
