// The service worker. Listeners are added at the top level, or the browser would not wake it for them.

import { relay } from "./relay.js";
import { check, runningHost } from "./supervisor.js";

chrome.runtime.onUserScriptConnect.addListener((port) => relay(port, runningHost));
chrome.runtime.onStartup.addListener(retryStartPage);
chrome.alarms.onAlarm.addListener(check);
chrome.action.onClicked.addListener(() => chrome.runtime.openOptionsPage());

chrome.runtime.onInstalled.addListener(async ({ reason }) => {
  const shown = await retryStartPage();
  const { allowed, hostProblem } = await check();
  if (reason === "install" && !shown && (!allowed || hostProblem)) chrome.runtime.openOptionsPage();
});

// Only the extension's own pages reach this event; user scripts have another.
chrome.runtime.onMessage.addListener((message, _sender, respond) => {
  if (message !== "status") return false;
  check().then(respond, () => respond(undefined));
  return true;
});

check();

/** `catagent browser` starts on our page, which the browser blocks if it has not loaded us yet. */
async function retryStartPage() {
  const page = chrome.runtime.getURL("pages/status.html");
  const tabs = (await chrome.tabs.query({})).filter((tab) => (tab.pendingUrl ?? tab.url)?.startsWith(page));
  const loaded = await chrome.runtime.getContexts({ contextTypes: ["TAB"] });
  for (const { id, url, pendingUrl } of tabs) {
    if (!loaded.some(({ tabId }) => tabId === id)) await chrome.tabs.update(id, { url: pendingUrl ?? url });
  }
  return tabs.length > 0;
}
