// Shows the install screen when a tab opens a script or a skill. The navigation is not blocked, so another
// script manager can handle it too.

import { isUserNavigation } from "./holds.js";
import { callHost } from "./supervisor.js";
import { pause } from "./tabs.js";

const SUFFIXES = [".user.js", ".cat.md"];
const SCREENS_AT_ONCE = 3;
/** How long a click on a link is remembered: long enough to pick "Open in new tab" from its menu. */
const CHOICE_LASTS_MS = 30_000;
/** The message that the user clicked a link can arrive after the navigation event, so we wait for it. */
const CHOICE_WAIT_MS = 1000;

/** The URLs whose install screen is open. */
const installing = new Set();
/** The URLs that the user has just clicked or typed. The host fetches a private address only for these. */
const chosen = new Set();

export function watchLinks() {
  chrome.webNavigation.onBeforeNavigate.addListener(showInstallScreen, {
    url: SUFFIXES.map((pathSuffix) => ({ pathSuffix, schemes: ["http", "https"] })),
  });
  chrome.webRequest.onBeforeRequest.addListener(
    (request) => void (isUserNavigation(request) && noteUserChoice(request.url)),
    {
      urls: SUFFIXES.map((suffix) => `*://*/*${suffix}*`),
      types: ["main_frame"],
    },
  );
}

/** @param {string} link */
export function noteUserChoice(link) {
  const [url] = link.split("#");
  chosen.add(url);
  setTimeout(() => chosen.delete(url), CHOICE_LASTS_MS);
}

/** @param {{url: string, frameId: number}} navigation */
async function showInstallScreen({ url: link, frameId }) {
  const [url = ""] = link.split("#");
  if (frameId || installing.has(url) || installing.size >= SCREENS_AT_ONCE) return;
  installing.add(url);
  for (const end = Date.now() + CHOICE_WAIT_MS; !chosen.has(url) && Date.now() < end; ) await pause(20);
  const method = new URL(url).pathname.endsWith(".user.js") ? "scripts.openLink" : "skills.openLink";
  const params = { url, language: navigator.language, byUser: chosen.has(url) };
  await callHost(method, params).catch(() => chrome.runtime.openOptionsPage());
  chosen.delete(url);
  installing.delete(url);
}
