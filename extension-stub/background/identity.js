// Identifies the script behind a port, which Chromium does not tell us. Each script's registered code
// contains a random token that neither the page nor another script can read. The script sends it as the
// port's name.

import { windowOf } from "./windows.js";

/** @type {Promise<Record<string, string>>} By script id. */
let tokens = chrome.storage.local
  .get("tokens")
  .then((stored) => ({ .../** @type {object} */ (stored.tokens) }));

/**
 * Makes sure that each of these scripts has a token, and deletes the tokens of all other scripts.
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
 * Returns the script that opened this port, or undefined if its token is not known.
 * @param {chrome.runtime.Port} port
 * @returns {Promise<ToHost.Caller | undefined>}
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
