// Hides frames from a screenshot if the user has not allowed their site to be read.

const ATTEMPTS = 3;
// This is a user style sheet inside the frame, so neither the frame nor the outer page can override it.
const HIDING = /** @type {const} */ ({
  css: "*, ::before, ::after, ::backdrop { visibility: hidden !important; transition: none !important }",
  origin: "USER",
});

/** @param {string} url The result is empty for a frame that has its parent's origin, such as about:blank. */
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
 * Runs `capture` while all frames from sites that are not in `allowed` are hidden.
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
