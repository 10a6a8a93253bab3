// Links to scripts and skills. The navigation itself is left alone, so another script manager still gets it.

import { isUsersOwn } from "./holds.js";
import { callHost } from "./supervisor.js";
import { pause } from "./tabs.js";

const SUFFIXES = [".user.js", ".cat.md"];
const SCREENS_AT_ONCE = 3;
/** Long enough to pick "Open in new tab" from a link's menu. */
const CHOICE_LASTS_MS = 30_000;
/** The news that the user chose a URL can arrive after the navigation's own. */
const CHOICE_WAIT_MS = 1000;

const offered = new Set();
/** The URLs that the user has just clicked or typed. Only for these may the host request a private address. */
const chosen = new Set();

export function watchLinks() {
  chrome.webNavigation.onBeforeNavigate.addListener(offerLink, {
    url: SUFFIXES.map((pathSuffix) => ({ pathSuffix, schemes: ["http", "https"] })),
  });
  chrome.webRequest.onBeforeRequest.addListener(
    (request) => void (isUsersOwn(request) && noteChoice(request.url)),
    {
      urls: SUFFIXES.map((suffix) => `*://*/*${suffix}*`),
      types: ["main_frame"],
    },
  );
}

/** @param {string} link */
export function noteChoice(link) {
  const [url] = link.split("#");
  chosen.add(url);
  setTimeout(() => chosen.delete(url), CHOICE_LASTS_MS);
}

/** @param {{url: string, frameId: number}} navigation */
async function offerLink({ url: link, frameId }) {
  const [url = ""] = link.split("#");
  if (frameId || offered.has(url) || offered.size >= SCREENS_AT_ONCE) return;
  offered.add(url);
  for (const end = Date.now() + CHOICE_WAIT_MS; !chosen.has(url) && Date.now() < end; ) await pause(20);
  const method = new URL(url).pathname.endsWith(".user.js") ? "scripts.openLink" : "skills.openLink";
  const params = { url, language: navigator.language, byUser: chosen.has(url) };
  await callHost(method, params).catch(() => chrome.runtime.openOptionsPage());
  chosen.delete(url);
  offered.delete(url);
}
