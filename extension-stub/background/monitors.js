// A monitor records the elements that a page adds, and accepts the page's alerts, confirms and prompts.

import { withDebugger } from "./debugger.js";
import { callInPage } from "./injection.js";

/** @typedef {{target: import("./injection.js").Target, dialogs: object[], end(): Promise<unknown>}} Monitor */

const MAX_DIALOGS = 200;

/** @type {Map<string, Map<number, Monitor>>} By holder (the id of the calling port), then by tab. */
const held = new Map();

/** @param {string} holder */
function monitorsOf(holder) {
  const monitors = held.get(holder) ?? new Map();
  held.set(holder, monitors);
  return /** @type {Map<number, Monitor>} */ (monitors);
}

/**
 * Runs until the holder's port closes, and then stops its monitors.
 * @type {import("./services.js").Service}
 */
export async function holdMonitors({ holder }, signal) {
  await new Promise((resolve) => signal.addEventListener("abort", resolve));
  await Promise.all([...monitorsOf(holder).keys()].map((tab) => stopMonitor({ holder, tab })));
  held.delete(holder);
  return null;
}

/**
 * @param {import("./injection.js").Target} page
 * @param {string} holder
 */
export async function startMonitor(page, holder) {
  await monitorsOf(holder).get(page.tabId)?.end();
  const ending = new AbortController();
  const target = { ...page, signal: new AbortController().signal };
  /** @type {object[]} */
  const dialogs = [];
  const ready = Promise.withResolvers();

  /** @type {(source: chrome.debugger.Debuggee, method: string, params?: any) => void} */
  const onEvent = ({ tabId }, method, { url, type, message, defaultPrompt } = {}) => {
    if (tabId !== page.tabId || method !== "Page.javascriptDialogOpening") return;
    // Leave another site's dialog for the user to answer.
    if (url !== page.url && URL.parse(url)?.origin !== page.site) return;
    if (dialogs.length < MAX_DIALOGS) dialogs.push({ type, message });
    const answer = { accept: true, promptText: defaultPrompt };
    chrome.debugger.sendCommand({ tabId }, "Page.handleJavaScriptDialog", answer).catch(() => {});
  };
  const attached = withDebugger(page.tabId, ending.signal, async (send) => {
    chrome.debugger.onEvent.addListener(onEvent);
    ready.resolve(await send("Page.enable"));
    await new Promise(() => {});
  }).catch((error) => {
    chrome.debugger?.onEvent.removeListener(onEvent);
    if (chrome.debugger) ready.reject(error);
    else ready.resolve(undefined);
  });
  const end = () => {
    ending.abort();
    return attached;
  };
  monitorsOf(holder).set(page.tabId, { target, dialogs, end });
  await ready.promise;
  await callInPage(target, "startMonitor", holder);
}

/** @param {{holder: string, tab: number}} params */
export async function peekMonitor({ holder, tab }) {
  const monitor = held.get(holder)?.get(tab);
  const nodeCount = monitor ? await callInPage(monitor.target, "peekMonitor", holder).catch(() => 0) : 0;
  const dialogCount = monitor?.dialogs.length ?? 0;
  return { hasChanges: dialogCount + nodeCount > 0, dialogCount, nodeCount };
}

/** @param {{holder: string, tab: number}} params */
export async function stopMonitor({ holder, tab }) {
  const monitor = held.get(holder)?.get(tab);
  if (!monitor) return { dialogs: [], addedNodes: [] };
  held.get(holder)?.delete(tab);
  await monitor.end();
  // If the tab has navigated, the elements that were added to the old document are lost.
  return {
    dialogs: monitor.dialogs,
    addedNodes: await callInPage(monitor.target, "stopMonitor", holder).catch(() => []),
  };
}
