// What can be done in a tab.

import { withDebugger } from "./debugger.js";
import { withOtherSitesHidden } from "./frames.js";
import { Hold } from "./holds.js";
import { amongPageGlobals, inPage, withSecretsConcealed } from "./injection.js";
import { startMonitor } from "./monitors.js";
import { getTab, loadedTab, pause, sendTab, shownIn } from "./tabs.js";

/** @typedef {import("./injection.js").Target} Target */

const WATCH_MS = 500;
const LONGEST_SIDE = 16_000;

/** @type {Record<string, (target: Target, params: any) => Promise<unknown>>} These can be tried again. */
const READING = {
  read: (target, { given }) => inPage(target, "read", given),
  outline: (target, { selector }) => inPage(target, "outline", selector),
  describe: (target, { given }) => inPage(target, "describe", given.selector),
  // A capture changes its tab for a moment, so two must not overlap.
  screenshot: (target, { given, sites }) =>
    navigator.locks.request(`screenshot ${target.tabId}`, () =>
      withSecretsConcealed(target, () =>
        withOtherSitesHidden(target.tabId, sites, () => screenshot(target, given)),
      ),
    ),
};

/** @type {typeof READING} */
const CHANGING = {
  click: (target, { given }) => watched(target, WATCH_MS, () => click(target, given)),
  fill: (target, { given }) => watched(target, 0, () => fill(target, given)),
  scroll: (target, { given }) => inPage(target, "scroll", given),
  execute: (target, { code }) => amongPageGlobals(target, code),
  monitor: (target, { holder }) => startMonitor(target, holder),
  go: ({ tabId, url: from, signal }, { url, hold }) => sendTab(tabId, from, { url, hold }, signal),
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
  const target = { ...(await shownIn(tab)), signal };
  if (target.site !== site) return { moved: true };
  if (!READING[action]) {
    if (["click", "fill", "execute"].includes(action)) await Hold.on(tab)?.releaseIfLoaded();
    return { value: await CHANGING[action]?.(target, params) };
  }

  const reading = READING[action](target, params);
  await reading.catch(() => {});
  return (await shownIn(tab)).documentId === target.documentId ? { value: await reading } : { moved: true };
}

/**
 * Does `work`, and reports whether the tab then went elsewhere or opened another.
 * @param {Target} target
 * @param {number} milliseconds
 * @param {() => Promise<unknown>} work
 */
async function watched({ tabId, url: before, documentId }, milliseconds, work) {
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
 * Real input, if the debugger can be had and the input would reach the element itself and not, say, a frame.
 * @param {Target} target
 * @param {string} aim The function of injected/actions.js that makes sure of that.
 * @param {object} given
 * @param {(send: import("./debugger.js").Send, aimed: any) => Promise<unknown>} input
 * @returns {Promise<boolean>} Whether it was tried.
 */
async function tryTrusted(target, aim, given, input) {
  let tried = false;
  await withDebugger(target.tabId, target.signal, async (send) => {
    await send("Emulation.setFocusEmulationEnabled", { enabled: true });
    const aimed = await inPage(target, aim, given);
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
    await inPage(target, "click", given);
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
    await inPage(target, "changed");
  };
  if (!(given.trusted && (await tryTrusted(target, "aimKeys", given, type))))
    await inPage(target, "fill", given);
}

/** @type {(target: Target, given: {quality: number, fullPage: boolean, selector: string}) => Promise<string>} */
async function screenshot(target, given) {
  const measure = async () => {
    const { beyond, pixelRatio, ...area } = await inPage(target, "area", given);
    if (!area.width || !area.height)
      throw CatagentChannel.error("tool_error", `The element ${given.selector} is not visible.`);
    // JPEG and graphics cards have their limits, so a very long page is made smaller.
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
    // Unless something watches it, a background tab draws nothing, and a capture waits for ever.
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
