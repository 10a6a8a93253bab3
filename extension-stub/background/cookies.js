// The browser's cookies, for requests that the host sends.

import { cookieStoreOf } from "./windows.js";

/** @typedef {{url: string, window: import("./windows.js").WindowKind}} Place */

/** @param {Place & {withheld: string[]}} params `withheld` has values of `sameSite`. */
export async function cookieHeader({ url, window, withheld }) {
  const all = await chrome.cookies.getAll({ url, storeId: await cookieStoreOf(window) });
  const cookies = all.filter(({ sameSite }) => !withheld.includes(sameSite));
  return cookies.map(({ name, value }) => (name ? `${name}=${value}` : value)).join("; ");
}

/** @param {Place & {cookies: object[]}} params */
export async function storeCookies({ url, window, cookies }) {
  const storeId = await cookieStoreOf(window);
  // As in any response, a cookie that the browser refuses is just dropped.
  for (const cookie of cookies) await chrome.cookies.set({ ...cookie, url, storeId }).catch(() => {});
}
