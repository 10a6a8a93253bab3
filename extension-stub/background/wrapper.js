// Builds the code that the browser runs for a script.

/**
 * A script as the host describes it.
 * @typedef {object} Script
 * @property {string} id
 * @property {string} name
 * @property {string} code
 * @property {string[]} grants
 * @property {Partial<chrome.userScripts.RegisteredUserScript>} placement
 * @property {object} info
 */

const NOWHERE = "https://catagent.invalid/";

const RUNTIME = [
  "shared/channel.js",
  "script/link.js",
  "script/stream.js",
  "script/options.js",
  "script/blobs.js",
  "script/conversation.js",
  "script/namespaces.js",
  "script/start.js",
];

/** The script-side API as text. Given as files, Chromium would run it in only one world of each page. */
export async function loadRuntime() {
  const files = await Promise.all(RUNTIME.map(async (file) => (await fetch(`/${file}`)).text()));
  return `${files.join("\n")}\n//# sourceURL=catagent/runtime.js`;
}

/**
 * @param {Script} script
 * @param {string} token
 * @param {string} runtime
 * @returns {chrome.userScripts.RegisteredUserScript}
 */
export function wrap({ id, name, code, grants, placement, info }, token, runtime) {
  // A script runs where `matches` or `includeGlobs` say, but the browser insists on having a match pattern.
  const where = { ...placement, id, matches: placement.matches?.length ? placement.matches : [NOWHERE] };
  // The body starts on the first line, so that errors carry the author's own line numbers.
  const body = `async function () {${code}\n}`;
  const label = `\n//# sourceURL=catagent/${encodeURIComponent(name.toWellFormed())}.user.js`;
  const globals = `((GM_info) => ({ GM_info, GM: { info: GM_info }, unsafeWindow: window }))(${JSON.stringify(info)})`;
  if (!grants.length) {
    const run = `(({ GM_info, GM, unsafeWindow }) => ${body})(${globals}).call(window);`;
    return { ...where, world: "MAIN", js: [{ code: run + label }] };
  }

  const script = `{ token: "${token}", grants: ${JSON.stringify(grants)}, globals: ${globals} }`;
  const refusal = `catagent did not run "${name}": this browser keeps at most 10 scripts with grants apart in one page. Switch some off.`;
  const run = `if (!catagent.isolated) console.error(${JSON.stringify(refusal)}); else catagent.start(${script}, ${body});`;
  const js = [{ code: runtime }, { code: run + label }];
  return { ...where, world: "USER_SCRIPT", worldId: id, js };
}
