// Runs code in one specific document. If the tab has navigated since, the code does not run in the new one.

import { withDebugger } from "./debugger.js";

/** @typedef {import("./tabs.js").TabDocument & {signal: AbortSignal}} Target */

const SECRETS = "/injected/secrets.js";
const FILES = [SECRETS, "/injected/elements.js", "/injected/outline.js", "/injected/actions.js"];

/** @type {(name: string, args: unknown[]) => unknown} */
const call = (name, args) =>
  Object.hasOwn(globalThis, "catagentAct") ? Reflect.get(globalThis, "catagentAct")(name, args) : null;

/**
 * Calls a function in injected/actions.js. It runs in the isolated world, which the page cannot see.
 * @param {Target} target
 * @param {string} name
 * @param {unknown[]} args
 */
export async function callInPage(target, name, ...args) {
  if (!target.site) {
    const texts = await Promise.all(FILES.map(async (file) => (await fetch(file)).text()));
    const calling = `(${call})(...${JSON.stringify([name, args])})`;
    return unwrap(
      await runInBlankPage(target, `${calling} ?? (() => { ${texts.join("\n")}\nreturn ${calling}; })()`),
    );
  }
  const where = { target: pinned(target), injectImmediately: true };
  const run = async () =>
    (await chrome.scripting.executeScript({ ...where, func: call, args: [name, args] }))[0]?.result;
  return unwrap(
    (await run()) ?? (await chrome.scripting.executeScript({ ...where, files: FILES }).then(run)),
  );
}

/**
 * Runs a function body in the page's main world. The page's content security policy does not block it.
 * @param {Target} target
 * @param {string} body
 */
export async function runInMainWorld(target, body) {
  const settle = `.then((value) => JSON.stringify({ value })).catch((error) => JSON.stringify({ message: String(error?.message ?? error) }))`;
  const code = `(async function () {${body}\n})()${settle}`;
  const where = { target: pinned(target), injectImmediately: true };
  const answer = target.site
    ? (await chrome.userScripts.execute({ ...where, world: "MAIN", js: [{ code }] }))[0]?.result
    : await runInBlankPage(target, code);
  if (typeof answer !== "string") {
    throw CatagentChannel.error(
      "tool_error",
      "The code gave no result: it has a syntax error, or the page was left while it ran.",
    );
  }
  return { value: unwrap(answer) };
}

/**
 * Runs `work` while the secret fields in all frames of the tab are covered.
 * @template T
 * @param {Target} page
 * @param {() => Promise<T>} work
 */
export async function withSecretsConcealed({ tabId, site }, work) {
  if (!site) return work();
  const where = { target: { tabId, allFrames: true }, injectImmediately: true };
  /** @param {boolean} hidden */
  const func = (hidden) => Reflect.get(globalThis, "catagentSecrets")?.conceal(hidden);
  await chrome.scripting.executeScript({ ...where, files: [SECRETS] });
  try {
    await chrome.scripting.executeScript({ ...where, func, args: [true] });
    return await work();
  } finally {
    await chrome.scripting.executeScript({ ...where, func, args: [false] }).catch(() => {});
  }
}

/** @param {Target} target */
function pinned({ tabId, documentId }) {
  return { tabId, documentIds: [String(documentId)] };
}

/**
 * Runs code in about:blank. Extensions cannot inject scripts there, so this uses the debugger.
 * @param {Target} target
 * @param {string} code
 */
function runInBlankPage({ tabId, signal }, code) {
  return withDebugger(tabId, signal, async (send) => {
    const expression = `if (origin === "null" && location.protocol === "about:") ${code}`;
    return (await send("Runtime.evaluate", { expression, awaitPromise: true })).result.value;
  });
}

/** @param {unknown} answer JSON text. */
function unwrap(answer) {
  if (typeof answer !== "string") throw CatagentChannel.error("tool_error", "The page was left.");
  const { value, message, errorCode } = JSON.parse(answer);
  if (message !== undefined) throw CatagentChannel.error(errorCode ?? "tool_error", message);
  return value;
}
