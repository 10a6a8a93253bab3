// A service worker has no document, so it has one made for offscreen/chores.js. Firefox's background has one.

import * as chores from "../offscreen/chores.js";

/** @typedef {typeof chores} Chores */

const PAGE = chrome.runtime.getURL("offscreen/document.html");

/** @type {Promise<{postMessage(message: unknown, transfer: Transferable[]): void}> | undefined} */
let made;

/**
 * @template {keyof Chores} Name
 * @param {Name} name
 * @param {Parameters<Chores[Name]>} args
 * @returns {Promise<Awaited<ReturnType<Chores[Name]>>>}
 */
export async function chore(name, ...args) {
  if (!chrome.offscreen) return Reflect.apply(Reflect.get(chores, name), undefined, args);
  made ??= make().catch((error) => {
    made = undefined;
    throw error;
  });
  const { port1, port2 } = new MessageChannel();
  const ports = args.filter((arg) => arg instanceof MessagePort);
  (await made).postMessage({ name, args }, [port2, ...ports]);
  /** @type {MessageEvent} */
  const { data } = await new Promise((resolve) => {
    port1.onmessage = resolve;
  });
  return data;
}

async function make() {
  // One that an earlier worker left holds sandboxes that nobody can reach.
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
