// Work that starts in a private window or a Firefox container stays there.

/** @typedef {Required<ToHost.Window>} WindowKind */

/**
 * @param {chrome.tabs.Tab | undefined} tab
 * @returns {WindowKind}
 */
export function windowOf(tab) {
  const store = String(Reflect.get(tab ?? {}, "cookieStoreId"));
  return { private: !!tab?.incognito, cookie_store: store.startsWith("firefox-container-") ? store : "" };
}

/**
 * Whether work that started in `window` may use this tab. Work outside any container may also use the tabs of
 * containers.
 * @param {WindowKind} window
 * @param {chrome.tabs.Tab} tab
 */
export function mayUse(window, tab) {
  const other = windowOf(tab);
  return other.private === window.private && [other.cookie_store, ""].includes(window.cookie_store);
}

/**
 * The id of the cookie store, or undefined for the default one.
 * @param {WindowKind} window
 */
export async function cookieStoreOf(window) {
  if (!window.private) return window.cookie_store || undefined;
  const ids = (await privateTabs()).map(({ id }) => id);
  const stores = await chrome.cookies.getAllCookieStores();
  const store = stores.find(({ tabIds }) => tabIds.some((id) => ids.includes(id)));
  if (!store) throw closed();
  return store.id;
}

/**
 * Returns the id of the most recently used browser window of this kind.
 * @param {WindowKind} window
 */
export async function lastWindow(window) {
  const focused = await chrome.windows.getLastFocused({ windowTypes: ["normal"] }).catch(() => undefined);
  if (focused?.incognito === window.private) return focused.id;
  const tabs = await chrome.tabs.query({ active: true, windowType: "normal" });
  tabs.sort((a, b) => (b.lastAccessed ?? 0) - (a.lastAccessed ?? 0));
  return tabs.find((tab) => tab.incognito === window.private)?.windowId;
}

/**
 * Returns the properties that make `tabs.create` open a tab in a window of this kind.
 * @param {WindowKind} window
 * @param {number} [wantedId] The browser window to open it in.
 */
export async function tabPropertiesFor(window, wantedId) {
  const wanted =
    wantedId === undefined ? undefined : await chrome.windows.get(wantedId).catch(() => undefined);
  if (wantedId !== undefined && wanted?.incognito !== window.private)
    throw CatagentChannel.error("not_found", `Window ${wantedId} not found. It may have been closed.`);
  let windowId = wantedId ?? (await lastWindow(window));
  if (windowId === undefined && window.private) throw closed();
  windowId ??= (await chrome.windows.create({ incognito: false }))?.id;
  return { windowId, ...(window.cookie_store && { cookieStoreId: window.cookie_store }) };
}

/** @param {() => unknown} onEnd Called when the last private window has closed. */
export function watchPrivateWindows(onEnd) {
  chrome.windows.onRemoved.addListener(async (closedId) => {
    if ((await privateTabs()).every(({ windowId }) => windowId === closedId)) onEnd();
  });
}

/** The extension's own dialogs are left out, so that they do not keep a private session alive. */
async function privateTabs() {
  const dialog = chrome.runtime.getURL("pages/dialog.html");
  return (await chrome.tabs.query({})).filter(({ incognito, url }) => incognito && !url?.startsWith(dialog));
}

function closed() {
  return CatagentChannel.error("cancelled", "The private window in which this work started has been closed.");
}
