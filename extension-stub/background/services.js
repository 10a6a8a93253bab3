// The methods that the host can call in the browser. The host checks permissions before it calls them.

import { act } from "./actions.js";
import { cookieHeader, storeCookies } from "./cookies.js";
import {
  downloadProgress,
  openTab,
  postNotification,
  showNotification,
  startDownload,
  waitForTab,
} from "./desktop.js";
import { showDialog } from "./dialogs.js";
import { frameSites } from "./frames.js";
import { keepHold } from "./holds.js";
import { holdMonitors, peekMonitor, stopMonitor } from "./monitors.js";
import { runWithDom } from "./offscreen.js";
import { closeSandbox, openSandbox } from "./sandboxes.js";
import { createTab, findTab, listTabs, loadedTab, locate } from "./tabs.js";

/**
 * @typedef {<M extends HostMethod>(method: M, params: HostParams<M>, signal: AbortSignal) =>
 *   Promise<HostResult<M>>} CallBack
 *   Calls the host, with the host's current call as the parent.
 * @typedef {(params: any, signal: AbortSignal, host: import("./host.js").Host, callBack: CallBack) => unknown} Service
 */

/** @type {Record<string, Service>} */
export const SERVICES = {
  "dialog.show": showDialog,
  "sandbox.open": openSandbox,
  "sandbox.close": closeSandbox,
  "cookies.header": cookieHeader,
  "cookies.store": storeCookies,
  "clipboard.write": ({ text, type }) => runWithDom("copy", text, type),
  "notification.show": showNotification,
  "notification.post": postNotification,
  "identity.redirect": () => chrome.identity.getRedirectURL(),
  "identity.signIn": ({ url }) => chrome.identity.launchWebAuthFlow({ url, interactive: true }),
  "download.start": startDownload,
  "download.progress": downloadProgress,
  "download.cancel": ({ id }) => chrome.downloads.cancel(id),
  "download.forget": ({ id }) => chrome.downloads.erase({ id }),
  "tabs.list": listTabs,
  "tabs.locate": locate,
  "tabs.find": findTab,
  "tabs.hold": keepHold,
  "tabs.create": createTab,
  "tabs.loaded": loadedTab,
  "tabs.frameSites": frameSites,
  "tabs.act": act,
  "monitors.hold": holdMonitors,
  "monitors.peek": peekMonitor,
  "monitors.stop": stopMonitor,
  "tabs.open": openTab,
  "tabs.waitClosed": waitForTab,
  "tabs.close": ({ tab }) => chrome.tabs.remove(tab).catch(() => {}),
};
