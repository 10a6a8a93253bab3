// Finds, lists and opens tabs. Permissions are granted per *site*, which is an origin or a file's URL.

import { Hold } from "./holds.js";
import { lastWindow, mayUse, tabPropertiesFor } from "./windows.js";

/** @typedef {import("./windows.js").WindowKind} WindowKind */

const POLL_MS = 20;
const LEAVING_MS = 1000;
const BLANK = /^about:blank([?#]|$)/;

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {chrome.tabs.Tab} tab */
function toTabInfo({ id, url, pendingUrl, title, active, windowId, index, audible, status, discarded }) {
  const shown = {
    url: url || pendingUrl || "",
    title: title ?? "",
    audible: !!audible,
    discarded: !!discarded,
  };
  return { id, active, windowId, index, status: status ?? "", ...shown };
}

/** @param {{window: WindowKind}} params */
export async function listTabs({ window }) {
  const tabs = await chrome.tabs.query({ windowType: "normal" });
  return tabs.filter((tab) => mayUse(window, tab)).map(toTabInfo);
}

/**
 * Returns the normalised URL and its site. Throws for anything but a web page, such as chrome://settings.
 * @param {{url: string}} params
 */
export async function locate({ url }) {
  const parsed = URL.parse(url);
  if (!parsed)
    throw CatagentChannel.error("invalid_argument", `"${url}" is not a URL. Start it with https://.`);
  const { href, origin, protocol } = parsed;
  if (BLANK.test(href)) return { url: href, site: "" };
  if (/^https?:$/.test(protocol)) return { url: href, site: origin };
  if (protocol === "file:" && (await chrome.extension.isAllowedFileSchemeAccess())) {
    return { url: href, site: href.replace(/[?#].*/, "") };
  }
  throw CatagentChannel.error(
    "permission_denied",
    `Only web pages can be used, and "${url.slice(0, 200)}" is not one.`,
  );
}

/** @param {number} tabId */
export function getTab(tabId) {
  return chrome.tabs.get(tabId).catch(() => Promise.reject(missing(tabId)));
}

/** @param {number} tabId */
function missing(tabId) {
  return CatagentChannel.error("not_found", `Tab ${tabId} not found. It may have been closed.`);
}

/**
 * Returns the document that a tab currently shows.
 * @param {number} tabId
 * @returns {Promise<TabDocument>}
 * @typedef {{tabId: number, url: string, site: string, documentId?: string, failed?: boolean}} TabDocument
 */
export async function currentDocument(tabId) {
  const frame = await chrome.webNavigation.getFrame({ tabId, frameId: 0 }).catch(() => null);
  const place = await locate({ url: frame?.url || (await getTab(tabId)).url || "about:blank" });
  if (!place.site) {
    // An about:blank page that a site opened has that site's origin. Injection only succeeds in that case.
    const probes = await chrome.scripting
      .executeScript({ target: { tabId }, func: () => origin })
      .catch(() => []);
    if (probes[0]?.result?.startsWith("http")) place.site = probes[0].result;
  }
  return { tabId, ...place, documentId: frame?.documentId, failed: frame?.errorOccurred };
}

/** @type {import("./services.js").Service} */
export async function findTab({ tab: wanted, window }, signal) {
  const tabId = wanted ?? (await activeTab(window));
  if (!mayUse(window, await getTab(tabId))) throw missing(tabId);
  const tab = await waitForTabState(tabId, ({ url }) => !!url, signal);
  return {
    ...toTabInfo(tab),
    site: tab.discarded ? (await locate({ url: String(tab.url) })).site : (await currentDocument(tabId)).site,
  };
}

/** @type {import("./services.js").Service} */
export async function createTab({ url, hold, active, windowId, window }, signal) {
  return newTab(
    { url, hold },
    { active, ...(await tabPropertiesFor(window, windowId ?? undefined)) },
    signal,
  );
}

/** @type {(to: Destination, place: chrome.tabs.CreateProperties, signal: AbortSignal) => Promise<{id?: number}>} */
export async function newTab(to, place, signal) {
  if (!to.hold || BLANK.test(to.url)) {
    if (to.hold) await Hold.named(to.hold).release();
    return toTabInfo(await chrome.tabs.create({ ...place, url: to.url }));
  }
  // A hold needs the tab's id, so open a blank tab first. Wait until it has loaded, or its late arrival would
  // cancel our navigation.
  const tabId = Number((await chrome.tabs.create({ ...place, url: "about:blank" })).id);
  await waitForTabState(tabId, ({ status, pendingUrl }) => status === "complete" && !pendingUrl, signal);
  return navigateTab(tabId, "about:blank", { ...to, isNewTab: true }, signal);
}

/**
 * @typedef {{url: string, hold?: string, isNewTab?: boolean}} Destination
 * @type {(tabId: number, from: string, to: Destination, signal: AbortSignal) => Promise<{id?: number}>}
 */
export async function navigateTab(tabId, from, { url, hold: id = "", isNewTab = false }, signal) {
  await Hold.named(id).attach(tabId, url, isNewTab);
  await chrome.tabs.update(tabId, { url });
  return waitForNavigationStart(tabId, from, url, signal);
}

/**
 * Waits until the tab reports that it has started to navigate. Chromium does so at once, Firefox a bit later.
 * @type {(tabId: number, from: string, to: string, signal: AbortSignal) => Promise<{id?: number}>}
 */
async function waitForNavigationStart(tabId, from, to, signal) {
  const end = Date.now() + LEAVING_MS;
  /** @param {chrome.tabs.Tab} tab */
  const begun = ({ pendingUrl, url, status }) =>
    !!pendingUrl ||
    url !== from ||
    (BLANK.test(from) ? from === to : status === "loading") ||
    Date.now() > end;
  return toTabInfo(await waitForTabState(tabId, begun, signal));
}

/** @type {(params: {tab: number}, signal: AbortSignal) => Promise<object>} */
export async function loadedTab({ tab: tabId }, signal) {
  const hold = Hold.on(tabId);
  /** @param {chrome.tabs.Tab} tab */
  const loaded = ({ status, pendingUrl }) => status === "complete" && !pendingUrl && (hold?.settled ?? true);
  const tab = await waitForTabState(tabId, loaded, signal);
  const { site, failed } = await currentDocument(tabId);
  if (failed) throw CatagentChannel.error("network_error", `The page in tab ${tabId} could not be loaded.`);
  return { ...toTabInfo(tab), site };
}

/** @param {WindowKind} window */
async function activeTab(window) {
  const windowId = await lastWindow(window);
  const [tab] = windowId === undefined ? [] : await chrome.tabs.query({ active: true, windowId });
  if (!tab?.id) throw CatagentChannel.error("not_found", "Active tab not found.");
  return tab.id;
}

/**
 * @param {number} tabId
 * @param {(tab: chrome.tabs.Tab) => boolean} condition
 * @param {AbortSignal} signal
 */
async function waitForTabState(tabId, condition, signal) {
  for (; ; await pause(POLL_MS)) {
    signal.throwIfAborted();
    const tab = await getTab(tabId);
    if (condition(tab)) return tab;
  }
}
