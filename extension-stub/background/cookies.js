// The browser's cookies, for requests that the host sends.

/** @param {{url: string, tab: number | null, withheld: string[]}} params `withheld` has values of `sameSite`. */
export async function cookieHeader({ url, tab, withheld }) {
  const all = await chrome.cookies.getAll({ url, storeId: await storeOf(tab) });
  const cookies = all.filter(({ sameSite }) => !withheld.includes(sameSite));
  return cookies.map(({ name, value }) => (name ? `${name}=${value}` : value)).join("; ");
}

/** @param {{url: string, tab: number | null, cookies: object[]}} params */
export async function storeCookies({ url, tab, cookies }) {
  const storeId = await storeOf(tab);
  // As in any response, a cookie that the browser refuses is just dropped.
  for (const cookie of cookies) await chrome.cookies.set({ ...cookie, url, storeId }).catch(() => {});
}

/** @param {number | null} tab */
async function storeOf(tab) {
  if (tab === null) return undefined;
  return (await chrome.cookies.getAllCookieStores()).find(({ tabIds }) => tabIds.includes(tab))?.id;
}
