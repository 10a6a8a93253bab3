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

const RUNTIME = [
  "shared/channel.js",
  "script/link.js",
  "script/stream.js",
  "script/options.js",
  "script/conversation.js",
  "script/start.js",
];

/**
 * @param {Script} script
 * @param {string} token
 * @returns {chrome.userScripts.RegisteredUserScript}
 */
export function wrap({ id, name, code, grants, placement, info }, token) {
  // The body starts on the first line, so that errors carry the author's own line numbers.
  const body = `async function () {${code}\n}`;
  const label = `\n//# sourceURL=catagent/${encodeURIComponent(name.toWellFormed())}.user.js`;
  const globals = `((GM_info) => ({ GM_info, GM: { info: GM_info }, unsafeWindow: window }))(${JSON.stringify(info)})`;
  if (!grants.length) {
    const run = `(({ GM_info, GM, unsafeWindow }) => ${body})(${globals}).call(window);`;
    return { ...placement, id, world: "MAIN", js: [{ code: run + label }] };
  }

  const script = `{ token: "${token}", grants: ${JSON.stringify(grants)}, globals: ${globals} }`;
  const refusal = `catagent did not run "${name}": this browser keeps at most 10 scripts with grants apart in one page. Switch some off.`;
  const run = `if (!catagent.isolated) console.error(${JSON.stringify(refusal)}); else catagent.start(${script}, ${body});`;
  const js = [...RUNTIME.map((file) => ({ file })), { code: run + label }];
  return { ...placement, id, world: "USER_SCRIPT", worldId: id, js };
}
