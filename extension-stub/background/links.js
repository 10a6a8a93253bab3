// Links to scripts and skills. The navigation itself is left alone, so another script manager still gets it.

import { callHost } from "./supervisor.js";

const SCREENS_AT_ONCE = 3;

export const INSTALLABLE = {
  url: [".user.js", ".cat.md"].map((pathSuffix) => ({ pathSuffix, schemes: ["http", "https"] })),
};

const offered = new Set();

/** @param {{url: string, frameId: number}} navigation */
export async function offerLink({ url, frameId }) {
  if (frameId || offered.has(url) || offered.size >= SCREENS_AT_ONCE) return;
  offered.add(url);
  const method = new URL(url).pathname.endsWith(".user.js") ? "scripts.openLink" : "skills.openLink";
  await callHost(method, { url, language: navigator.language }).catch(() => chrome.runtime.openOptionsPage());
  offered.delete(url);
}
