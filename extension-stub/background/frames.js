// Keeps the frames of sites without consent out of a screenshot.

const ATTEMPTS = 3;
// A style of the user's, inside the frame itself, cannot be overridden by the frame or by the page around it.
const HIDING = /** @type {const} */ ({
  css: "*, ::before, ::after, ::backdrop { visibility: hidden !important; transition: none !important }",
  origin: "USER",
});

/** @param {string} url Empty for a frame that belongs to its parent, such as about:blank. */
const siteOf = (url) =>
  /^(blob:)?https?:/.test(url) ? new URL(url).origin : url.startsWith("file:") ? url : "";

/** @param {number} tabId */
async function framesOf(tabId) {
  const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
  return frames.filter(({ frameId, errorOccurred }) => frameId && !errorOccurred);
}

/** @param {{tab: number}} params */
export async function frameSites({ tab }) {
  return [...new Set((await framesOf(tab)).map(({ url }) => siteOf(url)).filter(Boolean))];
}

/**
 * Runs `capture` while every frame is blank whose site is not in `allowed`.
 * @template T
 * @param {number} tabId
 * @param {string[]} allowed
 * @param {() => Promise<T>} capture
 */
export async function withOtherSitesHidden(tabId, allowed, capture) {
  const mustHide = (/** @type {{url: string}} */ { url }) => !["", ...allowed].includes(siteOf(url));
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    let missed = false;
    /** @param {{tabId: number, url: string}} frame */
    const onLoaded = (frame) => {
      missed ||= frame.tabId === tabId && mustHide(frame);
    };
    chrome.webNavigation.onCommitted.addListener(onLoaded);
    const styles = (await framesOf(tabId))
      .filter(mustHide)
      .map(({ frameId }) => ({ ...HIDING, target: { tabId, frameIds: [frameId] } }));
    try {
      const hidden = await Promise.allSettled(styles.map((style) => chrome.scripting.insertCSS(style)));
      if (hidden.some(({ status }) => status === "rejected")) continue;
      const image = await capture();
      if (!missed) return image;
    } finally {
      chrome.webNavigation.onCommitted.removeListener(onLoaded);
      await Promise.allSettled(styles.map((style) => chrome.scripting.removeCSS(style)));
    }
  }
  const message =
    "The page has frames of other sites that could not be hidden for the screenshot. Try again.";
  throw CatagentChannel.error("tool_error", message);
}
