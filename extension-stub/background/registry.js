// Keeps the browser's registered user scripts equal to the host's list.

import { issueTokens } from "./identity.js";
import { loadRuntime, wrap } from "./wrapper.js";

/** @typedef {import("./wrapper.js").Script} Script */

// Userscripts expect `eval` and `new Function` to work.
const WORLD_CSP = "script-src 'self' 'unsafe-eval' 'wasm-unsafe-eval'";

/** Whether the user has switched on "Allow User Scripts". The API is missing or throws until then. */
export async function userScriptsAllowed() {
  try {
    await chrome.userScripts.getScripts({ ids: [] });
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {Script[]} scripts
 * @returns {Promise<{name: string, problem?: string}[]>} How each script fared.
 */
export async function register(scripts) {
  const tokens = await issueTokens(scripts.map(({ id }) => id));
  const runtime = await loadRuntime();
  const wanted = scripts.map((script) => ({
    name: script.name,
    entry: wrap(script, String(tokens[script.id]), runtime),
  }));

  // The code holds the header and the token, so scripts with equal code are equal.
  const current = new Set();
  for (const known of await chrome.userScripts.getScripts()) {
    if (wanted.some(({ entry }) => entry.id === known.id && fingerprint(entry) === fingerprint(known))) {
      current.add(known.id);
    } else {
      await chrome.userScripts.unregister({ ids: [known.id] });
    }
  }
  const worlds = await keepWorlds(new Set(wanted.map(({ entry }) => entry.worldId)));

  const outcomes = [];
  // One at a time: a script that the browser refuses would take a whole batch with it.
  for (const { name, entry } of wanted) {
    try {
      if (entry.worldId && !worlds.has(entry.worldId)) {
        await chrome.userScripts.configureWorld({ worldId: entry.worldId, messaging: true, csp: WORLD_CSP });
      }
      if (!current.has(entry.id)) await chrome.userScripts.register([entry]);
      outcomes.push({ name });
    } catch (/** @type {any} */ error) {
      console.error(`Cannot run "${name}": ${error.message}`);
      outcomes.push({ name, problem: String(error.message) });
    }
  }
  return outcomes;
}

/** @param {chrome.userScripts.RegisteredUserScript} entry */
function fingerprint(entry) {
  return entry.js?.map(({ code }) => code).join("\n");
}

/**
 * Resets every world's settings but these, and returns the worlds that are still set up.
 * @param {Set<string | undefined>} wanted
 */
async function keepWorlds(wanted) {
  // After a restart, Chromium can list settings that are not in effect, and ignores being given them again.
  const { worldsAreFresh } = await chrome.storage.session.get("worldsAreFresh");
  const kept = new Set();
  for (const { worldId } of await chrome.userScripts.getWorldConfigurations()) {
    if (worldsAreFresh && wanted.has(worldId)) kept.add(worldId);
    else await chrome.userScripts.resetWorldConfiguration(worldId);
  }
  await chrome.storage.session.set({ worldsAreFresh: true });
  return kept;
}
