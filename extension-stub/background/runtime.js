// The script-side API as text. A script gets only the parts that its grants need, since every frame parses them.

const BASE = ["shared/packets.js", "shared/channel.js", "script/link.js", "script/api.js", "script/start.js"];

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

/**
 * Given as files, Chromium would run it in only one world of each page.
 * @param {string[]} grants
 */
export async function loadRuntime(grants) {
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
