// Chromium does not say which script opened a port. So each script's registered code holds a random token,
// which neither the page nor another script can read, and gives it as the port's name.

import { windowOf } from "./windows.js";

/** @type {Promise<Record<string, string>>} By script id. */
let tokens = chrome.storage.local
  .get("tokens")
  .then((stored) => ({ .../** @type {object} */ (stored.tokens) }));

/**
 * Gives each of these scripts a token, and forgets all others.
 * @param {string[]} ids
 */
export function issueTokens(ids) {
  tokens = tokens.then(async (known) => {
    const current = Object.fromEntries(ids.map((id) => [id, known[id] ?? crypto.randomUUID()]));
    await chrome.storage.local.set({ tokens: current });
    return current;
  });
  return tokens;
}

/**
 * The script that opened this port.
 * @param {chrome.runtime.Port} port
 * @returns {Promise<import("./host.js").Caller | undefined>}
 */
export async function identify({ name, sender }) {
  const id = Object.entries(await tokens).find(([, token]) => token === name)?.[0];
  if (!id) return undefined;
  return { kind: "script", id, tab: sender?.tab?.id, origin: sender?.origin, window: windowOf(sender?.tab) };
}

/** @param {chrome.runtime.MessageSender | undefined} sender */
export function isOurPage(sender) {
  return sender?.origin === location.origin;
}
