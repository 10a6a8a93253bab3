// The browser shows a warning bar while its debugger is attached, so we attach it only while it is needed.

/** @typedef {(method: string, params?: Record<string, unknown>) => Promise<any>} Send */

/** @type {Map<number, number>} How many operations are using the debugger in each tab. */
const users = new Map();
/** @type {Promise<unknown>} The queue that keeps attaching and detaching from overlapping. */
let changing = Promise.resolve();

/**
 * @template T
 * @param {number} tabId
 * @param {AbortSignal} signal Aborting it detaches the debugger, even if the page never answers.
 * @param {(send: Send) => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withDebugger(tabId, signal, work) {
  if (!chrome.debugger)
    throw CatagentChannel.error(
      "unsupported_browser",
      "This needs the debugger API, which Firefox does not have.",
    );
  const target = { tabId };
  /** @type {(step: number) => Promise<void>} */
  const count = (step) => {
    const counted = changing.then(async () => {
      const left = (users.get(tabId) ?? 0) + step;
      if (!left) await chrome.debugger.detach(target).catch(() => {});
      else if (!users.has(tabId)) await chrome.debugger.attach(target, "1.3");
      if (left) users.set(tabId, left);
      else users.delete(tabId);
    });
    changing = counted.catch(() => {});
    return counted;
  };

  await count(1);
  try {
    signal.throwIfAborted();
    const aborted = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    return await Promise.race([
      work((method, params) => chrome.debugger.sendCommand(target, method, params)),
      aborted,
    ]);
  } finally {
    await count(-1);
  }
}
