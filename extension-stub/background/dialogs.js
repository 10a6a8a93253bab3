// Shows the host's questions in windows of the extension's own, which no page can draw or click.

/** @type {Map<string, {dialog: object, answer(choice: string): void}>} */
const shown = new Map();

/** @type {import("./services.js").Service} Gives the choice, or "" if the window was closed. */
export async function showDialog({ dialog }, signal) {
  const id = crypto.randomUUID();
  const { promise, resolve: answer } = Promise.withResolvers();
  shown.set(id, { dialog, answer });
  signal.addEventListener("abort", () => answer(""));

  const long = dialog.field || dialog.large || dialog.sections.some((/** @type {{code?: string}} */ { code }) => code);
  const size = long ? { width: 720, height: 760 } : { width: 560, height: 420 };
  // Firefox saves what is typed into a normal window. Chromium shows our pages in no other kind.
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
 * Serves pages/dialog.js, which first asks what to show and then gives the answer.
 * @param {{id: string, choice?: string}} message
 */
export function serveDialog({ id, choice }) {
  if (choice === undefined) return shown.get(id)?.dialog;
  return shown.get(id)?.answer(choice);
}
