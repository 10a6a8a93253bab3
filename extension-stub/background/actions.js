// The actions that the host can run in a tab.

import { withDebugger } from "./debugger.js";
import { withOtherSitesHidden } from "./frames.js";
import { Hold } from "./holds.js";
import { callInPage, runInMainWorld, withSecretsConcealed } from "./injection.js";
import { startMonitor } from "./monitors.js";
import { currentDocument, getTab, loadedTab, navigateTab, pause } from "./tabs.js";

/** @typedef {import("./injection.js").Target} Target */

const WATCH_MS = 500;
const LONGEST_SIDE = 16_000;

/**
 * These only read, so they can be retried.
 * @type {Record<string, (target: Target, params: any) => Promise<unknown>>}
 */
const READING = {
  read: (target, { given }) => callInPage(target, "read", given),
  outline: (target, { selector }) => callInPage(target, "outline", selector),
  describe: (target, { given }) => callInPage(target, "describe", given.selector),
  // Taking a screenshot briefly changes the page, so two of the same tab must not overlap.
  screenshot: (target, { given, sites }) =>
    navigator.locks.request(`screenshot ${target.tabId}`, () =>
      withSecretsConcealed(target, () =>
        withOtherSitesHidden(target.tabId, sites, () => screenshot(target, given)),
      ),
    ),
};

/** @type {typeof READING} */
const CHANGING = {
  click: (target, { given }) => detectNavigation(target, WATCH_MS, () => click(target, given)),
  fill: (target, { given }) => detectNavigation(target, 0, () => fill(target, given)),
  scroll: (target, { given }) => callInPage(target, "scroll", given),
  execute: (target, { code }) => runInMainWorld(target, code),
  monitor: (target, { holder }) => startMonitor(target, holder),
  go: ({ tabId, url: from, signal }, { url, hold }) => navigateTab(tabId, from, { url, hold }, signal),
  close: ({ tabId }) => chrome.tabs.remove(tabId),
  async activate({ tabId }) {
    await chrome.tabs.update(tabId, { active: true });
    await chrome.windows.update((await getTab(tabId)).windowId, { focused: true });
  },
};

/** @type {import("./services.js").Service} */
export async function act({ tab, site, action, params }, signal) {
  if ((await getTab(tab)).discarded) {
    await chrome.tabs.reload(tab);
    await loadedTab({ tab }, signal);
  }
  const target = { ...(await currentDocument(tab)), signal };
  if (target.site !== site) return { moved: true };
  if (!READING[action]) {
    if (["click", "fill", "execute"].includes(action)) await Hold.on(tab)?.releaseIfLoaded();
    return { value: await CHANGING[action]?.(target, params) };
  }

  const reading = READING[action](target, params);
  await reading.catch(() => {});
  return (await currentDocument(tab)).documentId === target.documentId
    ? { value: await reading }
    : { moved: true };
}

/**
 * Runs `work`, and reports whether the tab then navigated or opened a new tab.
 * @param {Target} target
 * @param {number} milliseconds
 * @param {() => Promise<unknown>} work
 */
async function detectNavigation({ tabId, url: before, documentId }, milliseconds, work) {
  /** @type {{tabId: number, url: string} | undefined} */
  let newTab;
  /** @param {{sourceTabId: number, tabId: number, url: string}} opened */
  const onOpened = (opened) => {
    if (opened.sourceTabId === tabId) newTab ??= { tabId: opened.tabId, url: opened.url };
  };
  chrome.webNavigation.onCreatedNavigationTarget.addListener(onOpened);
  try {
    await work();
    for (const end = Date.now() + milliseconds; ; await pause(25)) {
      const frame = await chrome.webNavigation.getFrame({ tabId, frameId: 0 }).catch(() => null);
      const late = Date.now() >= end;
      const url =
        (late && (await chrome.tabs.get(tabId).catch(() => null))?.pendingUrl) || (frame?.url ?? before);
      const navigated = url !== before || (!!frame && frame.documentId !== documentId);
      if (navigated || newTab || late) return { success: true, navigated, url, newTab };
    }
  } finally {
    chrome.webNavigation.onCreatedNavigationTarget.removeListener(onOpened);
  }
}

/**
 * Sends trusted input through the debugger. It does nothing if the debugger is unavailable, or if the input
 * would reach something other than the element, such as a frame on top of it.
 * @param {Target} target
 * @param {string} aim The function in injected/actions.js that checks where the input would go.
 * @param {object} given
 * @param {(send: import("./debugger.js").Send, aimed: any) => Promise<unknown>} input
 * @returns {Promise<boolean>} Whether the input was sent.
 */
async function tryTrusted(target, aim, given, input) {
  let tried = false;
  await withDebugger(target.tabId, target.signal, async (send) => {
    await send("Emulation.setFocusEmulationEnabled", { enabled: true });
    const aimed = await callInPage(target, aim, given);
    tried = !!aimed;
    if (aimed) await input(send, aimed);
  }).catch(() => target.signal.throwIfAborted());
  return tried;
}

/** @type {(target: Target, given: {trusted: boolean}) => Promise<void>} */
async function click(target, given) {
  /** @type {Parameters<typeof tryTrusted>[3]} */
  const press = async (send, point) => {
    for (const type of ["mousePressed", "mouseReleased"]) {
      await send("Input.dispatchMouseEvent", { type, ...point, button: "left", clickCount: 1 });
    }
  };
  if (!(given.trusted && (await tryTrusted(target, "aimPointer", given, press))))
    await callInPage(target, "click", given);
}

/** @type {(target: Target, given: {trusted: boolean, value: unknown}) => Promise<void>} */
async function fill(target, given) {
  /** @type {Parameters<typeof tryTrusted>[3]} */
  const type = async (send) => {
    const text = String(given.value);
    if (text) await send("Input.insertText", { text });
    for (const type of text ? [] : ["rawKeyDown", "keyUp"]) {
      await send("Input.dispatchKeyEvent", { type, key: "Delete", windowsVirtualKeyCode: 46 });
    }
    await callInPage(target, "changed");
  };
  if (!(given.trusted && (await tryTrusted(target, "aimKeys", given, type))))
    await callInPage(target, "fill", given);
}

/** @type {(target: Target, given: {quality: number, fullPage: boolean, selector: string}) => Promise<string>} */
async function screenshot(target, given) {
  const measure = async () => {
    const { beyond, pixelRatio, ...area } = await callInPage(target, "area", given);
    if (!area.width || !area.height)
      throw CatagentChannel.error("tool_error", `The element ${given.selector} is not visible.`);
    // JPEG and graphics cards limit an image's size, so a very long page is scaled down.
    const scale = Math.min(1, LONGEST_SIDE / pixelRatio / Math.max(area.width, area.height));
    return { area, scale, beyond, pixelRatio };
  };
  const image = { format: "jpeg", quality: Math.round(given.quality) };
  if (!chrome.debugger) {
    const { area: rect, scale, pixelRatio } = await measure();
    const url = await Reflect.get(chrome.tabs, "captureTab")(target.tabId, {
      ...image,
      rect,
      scale: scale * pixelRatio,
    });
    return url.split(",")[1];
  }
  /** @param {import("./debugger.js").Send} send */
  const capture = async (send) => {
    // A background tab draws nothing unless a screencast is running, so the capture would never finish.
    await send("Page.startScreencast", { format: "jpeg", maxWidth: 1, maxHeight: 1 });
    try {
      const { area, scale, beyond } = await measure();
      const options = { ...image, captureBeyondViewport: beyond };
      return (await send("Page.captureScreenshot", { ...options, clip: { ...area, scale } })).data;
    } finally {
      await send("Page.stopScreencast");
    }
  };
  return withDebugger(target.tabId, target.signal, capture);
}
