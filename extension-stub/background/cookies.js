// Reads and stores the browser's cookies for the requests that the host sends.

import { cookieStoreOf } from "./windows.js";

/** @typedef {{url: string, window: import("./windows.js").WindowKind}} CookieScope */

/** @param {CookieScope & {withheld: string[]}} params `withheld` lists the `sameSite` values to leave out. */
export async function cookieHeader({ url, window, withheld }) {
  const all = await chrome.cookies.getAll({ url, storeId: await cookieStoreOf(window) });
  const cookies = all.filter(({ sameSite }) => !withheld.includes(sameSite));
  return cookies.map(({ name, value }) => (name ? `${name}=${value}` : value)).join("; ");
}

/** @param {CookieScope & {cookies: object[]}} params */
export async function storeCookies({ url, window, cookies }) {
  const storeId = await cookieStoreOf(window);
  // A cookie that the browser rejects is ignored, as it would be in a normal response.
  for (const cookie of cookies) await chrome.cookies.set({ ...cookie, url, storeId }).catch(() => {});
}
