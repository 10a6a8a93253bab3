// Keeps the user scripts that are registered in the browser in sync with the host's list.

import { issueTokens } from "./identity.js";
import { wrap } from "./wrapper.js";

/**
 * @typedef {chrome.userScripts.RegisteredUserScript} Entry
 * @typedef {{id: string, name: string, problem?: string}} Outcome
 */

// Userscripts expect `eval` and `new Function` to work.
const WORLD_CSP = "script-src 'self' 'unsafe-eval' 'wasm-unsafe-eval'";

/** @type {Map<string, Entry>} The scripts that run from the context menu. */
const onDemand = new Map();

/** Whether the user has turned on "Allow User Scripts". Until then, the API is missing or throws. */
export async function userScriptsAllowed() {
  try {
    await chrome.userScripts.getScripts({ ids: [] });
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {FromHost.Registration[]} scripts
 * @returns {Promise<Outcome[]>}
 */
export async function register(scripts) {
  const tokens = await issueTokens(scripts.map(({ id }) => id));
  const known = new Map((await chrome.userScripts.getScripts()).map((entry) => [entry.id, entry]));
  const worlds = await keepWorlds(new Set(scripts.filter(({ grants }) => grants.length).map(({ id }) => id)));
  await chrome.contextMenus.removeAll();
  onDemand.clear();

  const outcomes = [];
  // Register one script at a time, because the browser rejects a whole batch if one script is invalid.
  for (const script of scripts) {
    const { id, name } = script;
    try {
      const entry = await wrap(script, String(tokens[id]));
      if (entry.worldId && !worlds.has(id)) await makeWorld(id);
      if (script.runAt === "context-menu") addToMenu(name, entry);
      else {
        await replace(known.get(id), entry);
        known.delete(id);
      }
      outcomes.push({ id, name });
    } catch (/** @type {any} */ error) {
      console.error(`Cannot run "${name}": ${error.message}`);
      outcomes.push({ id, name, problem: String(error.message) });
    }
  }
  for (const id of known.keys()) await chrome.userScripts.unregister({ ids: [id] }).catch(() => {});
  return outcomes;
}

/**
 * @param {string} id
 * @param {chrome.userScripts.InjectionTarget} target
 */
export async function runOnDemand(id, target) {
  const { js, world, worldId } = onDemand.get(id) ?? {};
  if (!js) return;
  /** @param {any} sources */
  const execute = (sources) => chrome.userScripts.execute({ target, js: sources, world, worldId });
  const [started] = await execute([{ code: "typeof catagent === 'object' && Object.isFrozen(catagent)" }]);
  await execute(started?.result ? js.slice(-1) : js);
}

/**
 * @param {Entry | undefined} old
 * @param {Entry} entry
 */
async function replace(old, entry) {
  // The code includes the header and the token, so if the code is unchanged then nothing has changed.
  const [before, after] = [old, entry].map((each) => each?.js?.map(({ code }) => code).join("\n"));
  if (before === after) return;
  if (old) await chrome.userScripts.unregister({ ids: [old.id] });
  await chrome.userScripts.register([entry]);
}

/**
 * @param {string} title
 * @param {Entry} entry
 */
function addToMenu(title, entry) {
  onDemand.set(entry.id, entry);
  const documentUrlPatterns = entry.includeGlobs?.length ? undefined : entry.matches;
  chrome.contextMenus.create({
    id: entry.id,
    title,
    contexts: ["page", "frame", "selection", "link", "editable", "image"],
    documentUrlPatterns,
  });
}

/** @param {string} worldId */
async function makeWorld(worldId) {
  await chrome.userScripts
    .configureWorld({ worldId, messaging: true, csp: WORLD_CSP })
    .catch(({ message }) => {
      throw new Error(
        `Chrome can isolate at most 100 scripts that have a @grant. Disable one to run this script. (${message})`,
      );
    });
}

/**
 * Resets the configuration of every world that is not in `wanted`, and returns those that remain configured.
 * @param {Set<string | undefined>} wanted
 */
async function keepWorlds(wanted) {
  // After a restart, Chromium can list configurations that are not in effect, and setting them again does
  // nothing. So reset all of them once in each browser session.
  const { worldsAreFresh } = await chrome.storage.session.get("worldsAreFresh");
  const kept = new Set();
  for (const { worldId } of await chrome.userScripts.getWorldConfigurations()) {
    if (worldsAreFresh && wanted.has(worldId)) kept.add(worldId);
    else await chrome.userScripts.resetWorldConfiguration(worldId);
  }
  await chrome.storage.session.set({ worldsAreFresh: true });
  return kept;
}
