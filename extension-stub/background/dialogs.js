// Shows the host's questions in the extension's own windows, which a web page cannot imitate or click.

/** @type {Map<string, {dialog: FromHost.Dialog, answer(choice: string): void}>} */
const shown = new Map();

/**
 * Returns the user's choice, or "" if the window was closed.
 * @param {{dialog: FromHost.Dialog}} params
 * @param {AbortSignal} signal
 */
export async function showDialog({ dialog }, signal) {
  const id = crypto.randomUUID();
  const { promise, resolve: answer } = Promise.withResolvers();
  shown.set(id, { dialog, answer });
  signal.addEventListener("abort", () => answer(""));

  const long = dialog.field || dialog.large || dialog.sections.some(({ code }) => code);
  const size = long ? { width: 720, height: 760 } : { width: 560, height: 420 };
  // Firefox saves text that is typed in a normal window, so a private question gets a private window.
  // Chromium can only show our pages in a normal window.
  const incognito = !!dialog.private && !chrome.offscreen;
  const opened = await chrome.windows.create({
    url: `/pages/dialog.html#${id}`,
    type: "popup",
    incognito,
    ...size,
  });
  const onRemoved = (/** @type {number} */ windowId) => windowId === opened?.id && answer("");
  chrome.windows.onRemoved.addListener(onRemoved);
  try {
    return await promise;
  } finally {
    shown.delete(id);
    chrome.windows.onRemoved.removeListener(onRemoved);
    if (opened?.id) await chrome.windows.remove(opened.id).catch(() => {});
  }
}

/**
 * Handles the two messages from pages/dialog.js. The first asks what to show, and the second has the choice.
 * @param {{id: string, choice?: string}} message
 */
export function serveDialog({ id, choice }) {
  if (choice === undefined) return shown.get(id)?.dialog;
  return shown.get(id)?.answer(choice);
}
