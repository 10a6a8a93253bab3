// Notifications, downloads and the tabs that scripts open.

import { newTab } from "./tabs.js";
import { tabPropertiesFor } from "./windows.js";

/** @typedef {import("./services.js").Service} Service */

const ICON = "/pages/icon.png";

/**
 * Resolves when one of the events fires for `id`, with that event's index in the list, or -1 if aborted.
 * @param {chrome.events.Event<any>[]} events
 * @param {unknown} id
 * @param {AbortSignal} signal
 */
async function firstOf(events, id, signal) {
  const { promise, resolve } = Promise.withResolvers();
  const listeners = events.map(
    (_, index) => (/** @type {unknown} */ about) => about === id && resolve(index),
  );
  for (const [index, event] of events.entries()) event.addListener(listeners[index]);
  signal.addEventListener("abort", () => resolve(-1));
  await promise;
  for (const [index, event] of events.entries()) event.removeListener(listeners[index]);
  return promise;
}

/** @param {{title: string, text: string, source: string, image?: string, id?: string}} notice */
export function postNotification({ title, text, source, image, id = crypto.randomUUID() }) {
  /** @param {string} iconUrl */
  const create = (iconUrl) =>
    chrome.notifications.create(id, { type: "basic", title, message: text, contextMessage: source, iconUrl });
  return create(image || ICON).catch(() => create(ICON));
}

/**
 * Returns whether the notification was clicked. It stays on screen if the call is cancelled.
 * @type {Service}
 */
export async function showNotification({ timeout, ...notice }, signal) {
  const { notifications } = chrome;
  const id = crypto.randomUUID();
  const ended = firstOf([notifications.onClicked, notifications.onClosed], id, signal);
  await postNotification({ ...notice, id });
  if (timeout) setTimeout(() => notifications.clear(id), timeout);
  const clicked = (await ended) === 0;
  if (clicked) await notifications.clear(id);
  return clicked;
}

/** @type {Service} */
export async function startDownload({ download: { url: given, name, headers, saveAs }, window }) {
  // Firefox cannot download a data URL, so it gets an object URL. Chromium's service worker cannot make one.
  const url =
    given.startsWith("data:") && !chrome.offscreen
      ? URL.createObjectURL(await (await fetch(given)).blob())
      : given;
  if (url !== given) setTimeout(URL.revokeObjectURL, 600_000, url);
  const list = Object.entries(headers).map(([key, value]) => ({ name: key, value: String(value) }));
  const container = url === given && window.cookie_store && { cookieStoreId: window.cookie_store };
  return chrome.downloads.download({ url, filename: name || undefined, headers: list, saveAs, ...container });
}

/** @type {Service} */
export async function downloadProgress({ id }) {
  const [item] = await chrome.downloads.search({ id });
  if (!item || item.state === "interrupted") {
    const message = `The download failed: ${item?.error ?? "it was removed"}.`;
    throw CatagentChannel.error("network_error", message);
  }
  return { loaded: item.bytesReceived, total: item.totalBytes, done: item.state === "complete" };
}

/** @type {Service} */
export async function openTab({ wanted: { url, active, insert, setParent }, opener, hold, window }, signal) {
  const from = opener === null ? undefined : await chrome.tabs.get(opener).catch(() => undefined);
  const place = from && {
    index: insert ? from.index + 1 : undefined,
    openerTabId: setParent ? from.id : undefined,
  };
  const kind = await tabPropertiesFor(window, from?.windowId);
  return (await newTab({ url, hold }, { active, ...kind, ...place }, signal)).id;
}

/** @type {(params: {tab: number}, signal: AbortSignal) => Promise<void>} */
export async function waitForTab({ tab }, signal) {
  const removed = firstOf([chrome.tabs.onRemoved], tab, signal);
  if (await chrome.tabs.get(tab).catch(() => false)) await removed;
}
