// Builds the code that the browser runs for a script.

import { loadRuntime } from "./runtime.js";

/**
 * A script as the host describes it.
 * @typedef {object} Script
 * @property {string} id
 * @property {string} name
 * @property {string} code
 * @property {string[]} libraries
 * @property {object} resources
 * @property {string[]} grants
 * @property {Partial<chrome.userScripts.RegisteredUserScript>} placement
 * @property {[string, string][][] | null} guard Expressions that the URL must fit, and must not.
 * @property {string} runAt
 * @property {object} info
 */

const NOWHERE = "https://catagent.invalid/";

/** @type {Record<string, `${chrome.extensionTypes.RunAt}`>} */
const RUN_AT = {
  "document-start": "document_start",
  "document-body": "document_start",
  "document-end": "document_end",
};

const AT_BODY = `((go) => { if (document.body) go(); else new MutationObserver((_, watcher) => {
  if (document.body) { watcher.disconnect(); go(); }
}).observe(document, { childList: true, subtree: true }); })`.replaceAll("\n", "");

/**
 * @param {Script} script
 * @param {string} token
 * @returns {Promise<chrome.userScripts.RegisteredUserScript>}
 */
export async function wrap(script, token) {
  const { id, name, grants, placement, resources, info } = script;
  const where = {
    ...placement,
    id,
    // A script runs where `matches` or `includeGlobs` say, but the browser insists on having a match pattern.
    matches: placement.matches?.length ? placement.matches : [NOWHERE],
    runAt: RUN_AT[script.runAt] ?? "document_idle",
  };
  if (!grants.length) {
    const run = `((GM_info, GM = { info: GM_info }, unsafeWindow = window) => ${body(script)})(${withIncognito(info)}).call(window)`;
    return { ...where, world: "MAIN", js: [{ code: timed(script, run) }] };
  }

  const runtime = await loadRuntime(grants);
  const granted = `{ ...${JSON.stringify({ token, name, grants, resources })}, info: ${withIncognito(info)} }`;
  const refusal = `catagent did not run "${name}": this browser keeps at most 10 scripts with grants apart in one page. Switch some off.`;
  const run = `if (!catagent.isolated) console.error(${JSON.stringify(refusal)}); else catagent.start(${granted}, [${runtime.parts}], ${body(script)})`;
  return {
    ...where,
    world: "USER_SCRIPT",
    worldId: id,
    js: [{ code: runtime.code }, { code: timed(script, run) }],
  };
}

/**
 * The code for `GM_info`. No API tells a userscript that its window is private, so it asks injected/content.js.
 * @param {object} info
 */
function withIncognito(info) {
  const name = JSON.stringify(Reflect.get(chrome.runtime, "dynamicId") ?? chrome.runtime.getURL(""));
  const ask = `!window.dispatchEvent(new Event(${name}, { cancelable: true }))`;
  return `{ ...${JSON.stringify(info)}, get isIncognito() { return ${ask}; } }`;
}

/**
 * The script's text comes before that of its libraries, so that errors carry the author's own line numbers.
 * @param {Script} script
 */
function body({ code, libraries }) {
  if (!libraries.length) return `async function () {${code}\n}`;
  // The parameters hide a page's module loader, to which a library would hand itself.
  const main = `const catagentMain = async function () {${code}\n}`;
  return `async function (define, module, exports) { ${[main, ...libraries].join("\n;")}\n;return catagentMain.call(this); }`;
}

/**
 * Adds the conditions that the browser cannot check.
 * @param {Script} script
 * @param {string} run
 */
function timed({ name, guard, runAt }, run) {
  /** @param {[string, string][]} expressions */
  const fits = (expressions = []) =>
    `[${expressions.map(([source, flags]) => new RegExp(source, flags))}].some((each) => each.test(location.href))`;
  const condition = guard ? `if (${fits(guard[0])} && !${fits(guard[1])}) ` : "";
  const statement = runAt === "document-body" ? `${AT_BODY}(() => { ${run} });` : `{ ${run} }`;
  return `${condition}${statement}\n//# sourceURL=catagent/${encodeURIComponent(name.toWellFormed())}.user.js`;
}
