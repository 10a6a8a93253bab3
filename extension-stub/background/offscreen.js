// Runs the functions in offscreen/operations.js, which need a DOM. Chromium's service worker has none, so it
// sends them to an offscreen document. Firefox's background page runs them itself.

import * as operations from "../offscreen/operations.js";

/** @typedef {typeof operations} Operations */

const PAGE = chrome.runtime.getURL("offscreen/document.html");

/** @type {Promise<{postMessage(message: unknown, transfer: Transferable[]): void}> | undefined} */
let offscreenClient;

/**
 * @template {keyof Operations} Name
 * @param {Name} name
 * @param {Parameters<Operations[Name]>} args
 * @returns {Promise<Awaited<ReturnType<Operations[Name]>>>}
 */
export async function runWithDom(name, ...args) {
  if (!chrome.offscreen) return Reflect.apply(Reflect.get(operations, name), undefined, args);
  offscreenClient ??= createDocument().catch((error) => {
    offscreenClient = undefined;
    throw error;
  });
  const { port1, port2 } = new MessageChannel();
  const ports = args.filter((arg) => arg instanceof MessagePort);
  (await offscreenClient).postMessage({ name, args }, [port2, ...ports]);
  /** @type {MessageEvent} */
  const { data } = await new Promise((resolve) => {
    port1.onmessage = resolve;
  });
  return data;
}

async function createDocument() {
  // A document left by a previous worker contains sandboxes that can no longer be reached.
  if (await chrome.offscreen.hasDocument()) await chrome.offscreen.closeDocument();
  const justification = "Holds the sandboxes of skills, and writes to the clipboard for scripts.";
  await chrome.offscreen.createDocument({
    url: PAGE,
    reasons: ["IFRAME_SCRIPTING", "CLIPBOARD"],
    justification,
  });
  const documents = await Reflect.get(globalThis, "clients").matchAll({ includeUncontrolled: true });
  return documents.find((/** @type {{url: string}} */ { url }) => url === PAGE);
}
