// Builds the code that the browser runs for a script: the API, followed by the script in a wrapper.

/** @typedef {FromHost.Registration} Script */

// The script-side API is in these files. A script gets only the parts that its grants need, because every
// frame that it runs in has to parse them.

const BASE = [
  "shared/packets.js",
  "shared/channel.js",
  "script/connection.js",
  "script/api.js",
  "script/start.js",
];

const PARTS = [
  {
    name: "catagentNamespaces",
    grants: /^CAT\.agent\.(conversation|model|skills)$/,
    files: ["stream", "options", "blobs", "conversation", "namespaces"],
  },
  { name: "catagentFiles", grants: /^CAT\.agent\.opfs$/, files: ["blobs", "files"] },
  { name: "catagentDom", grants: /^CAT\.agent\.dom$/, files: ["options", "dom"] },
  { name: "catagentTasks", grants: /^CAT\.agent\.task$/, files: ["task"] },
  { name: "catagentValues", grants: /^GM_.*Value/, files: ["values"] },
  { name: "catagentRequests", grants: /^GM_xmlhttpRequest$/, files: ["http", "request"] },
  {
    name: "catagentDesktop",
    grants: /^GM_(setClipboard|notification|download|openInTab)$/,
    files: ["blobs", "desktop"],
  },
  { name: "catagentPage", grants: /^GM_(addStyle|getResource|log|.*MenuCommand)/, files: ["page"] },
];

/** @type {Map<string, Promise<string>>} */
const texts = new Map();

const DUMMY_MATCH = "https://catagent.invalid/";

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
  const { id, name, grants, resources, info } = script;
  const placement = /** @type {Partial<chrome.userScripts.RegisteredUserScript>} */ (script.placement);
  const where = {
    ...placement,
    id,
    // The browser requires a match pattern even if the script only has `includeGlobs`, so give it a dummy
    // one.
    matches: placement.matches?.length ? placement.matches : [DUMMY_MATCH],
    runAt: RUN_AT[script.runAt] ?? "document_idle",
  };
  if (!grants.length) {
    const run = `((GM_info, GM = { info: GM_info }, unsafeWindow = window) => ${body(script)})(${withIncognito(info)}).call(window)`;
    return { ...where, world: "MAIN", js: [{ code: withConditions(script, run) }] };
  }

  const runtime = await loadRuntime(grants);
  const granted = `{ ...${JSON.stringify({ token, name, grants, resources })}, info: ${withIncognito(info)} }`;
  const refusal = `catagent did not run "${name}": this browser can isolate at most 10 scripts with a @grant in one page. Disable some of them.`;
  const run = `if (!catagent.isolated) console.error(${JSON.stringify(refusal)}); else catagent.start(${granted}, [${runtime.parts}], ${body(script)})`;
  return {
    ...where,
    world: "USER_SCRIPT",
    worldId: id,
    js: [{ code: runtime.code }, { code: withConditions(script, run) }],
  };
}

/**
 * Returns the code for `GM_info`. No API tells a userscript whether its window is private, so the
 * `isIncognito` getter asks injected/content.js.
 * @param {object} info
 */
function withIncognito(info) {
  const name = JSON.stringify(Reflect.get(chrome.runtime, "dynamicId") ?? chrome.runtime.getURL(""));
  const ask = `!window.dispatchEvent(new Event(${name}, { cancelable: true }))`;
  return `{ ...${JSON.stringify(info)}, get isIncognito() { return ${ask}; } }`;
}

/**
 * Returns the script as a function. Its own code comes before its libraries in the text, so that line numbers
 * in errors match the author's file.
 * @param {Script} script
 */
function body({ code, libraries }) {
  if (!libraries.length) return `async function () {${code}\n}`;
  // The parameters shadow the page's module loader. Otherwise a UMD library would register itself with it.
  const main = `const catagentMain = async function () {${code}\n}`;
  return `async function (define, module, exports) { ${[main, ...libraries].join("\n;")}\n;return catagentMain.call(this); }`;
}

/**
 * Adds what the browser cannot do itself: matching the URL by regular expression, and `document-body`.
 * @param {Script} script
 * @param {string} run
 */
function withConditions({ name, guard, runAt }, run) {
  /** @param {[string, string][]} expressions */
  const fits = (expressions = []) =>
    `[${expressions.map(([source, flags]) => new RegExp(source, flags))}].some((each) => each.test(location.href))`;
  const condition = guard ? `if (${fits(guard[0])} && !${fits(guard[1])}) ` : "";
  const statement = runAt === "document-body" ? `${AT_BODY}(() => { ${run} });` : `{ ${run} }`;
  return `${condition}${statement}\n//# sourceURL=catagent/${encodeURIComponent(name.toWellFormed())}.user.js`;
}

/**
 * Returns the API as source text. If it were registered as files, Chromium would run them in only one world
 * of each page.
 * @param {string[]} grants
 */
async function loadRuntime(grants) {
  const parts = PARTS.filter((part) => grants.some((grant) => part.grants.test(grant)));
  const files = new Set([...BASE, ...parts.flatMap((part) => part.files.map((file) => `script/${file}.js`))]);
  const code = (await Promise.all([...files].map(load))).join("\n");
  return { code: `${code}\n//# sourceURL=catagent/runtime.js`, parts: parts.map(({ name }) => name) };
}

/** @param {string} file */
function load(file) {
  const text = texts.get(file) ?? fetch(`/${file}`).then((answer) => answer.text());
  texts.set(file, text);
  return text;
}
