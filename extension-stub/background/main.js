// The service worker. Listeners must be added at the top level, or the browser does not wake the worker for
// them.

import { serveDialog } from "./dialogs.js";
import { watchHeldTabs } from "./holds.js";
import { identify, isOurPage } from "./identity.js";
import { noteUserChoice, watchLinks } from "./links.js";
import { runOnDemand } from "./registry.js";
import { relay } from "./relay.js";
import { callHost, check, runningHost } from "./supervisor.js";
import { watchPrivateWindows, windowOf } from "./windows.js";

/** @param {chrome.runtime.Port} port */
const onScript = (port) => relay(port, identify(port), runningHost);
// Firefox has this event only once the user has allowed user scripts.
const listenToScripts = () => chrome.runtime.onUserScriptConnect?.addListener(onScript);
listenToScripts();
chrome.permissions.onAdded.addListener(() => {
  listenToScripts();
  check();
});
chrome.runtime.onConnect.addListener((port) =>
  relay(
    port,
    Promise.resolve(
      isOurPage(port.sender) ? { kind: "page", window: windowOf(port.sender?.tab) } : undefined,
    ),
    runningHost,
  ),
);
watchLinks();
watchHeldTabs();
watchPrivateWindows(() => callHost("windows.endPrivate", {}).catch(() => {}));
chrome.runtime.onStartup.addListener(retryStartPage);
chrome.alarms.onAlarm.addListener(check);

chrome.runtime.onInstalled.addListener(async ({ reason }) => {
  const shown = await retryStartPage();
  const { allowed, hostProblem } = await check();
  if (reason === "install" && !shown && (!allowed || hostProblem)) chrome.runtime.openOptionsPage();
});

chrome.runtime.onMessage.addListener((message, sender, respond) => {
  if (message.about === "link") noteUserChoice(message.url);
  if (message.about === "link" || !isOurPage(sender)) return false;
  const answer = message.about === "dialog" ? Promise.resolve(serveDialog(message)) : check();
  answer.then(respond, () => respond(undefined));
  return true;
});

chrome.contextMenus.onClicked.addListener(async ({ menuItemId, frameId = 0, frameUrl, pageUrl }, tab) => {
  const id = String(menuItemId);
  await check();
  if (tab?.id && (await callHost("scripts.covers", { id, url: frameUrl ?? pageUrl ?? "" }))) {
    await runOnDemand(id, { tabId: tab.id, frameIds: [frameId] });
  }
});

check();

/**
 * `catagent browser` opens the options page first. The browser blocks that page if the extension has not
 * loaded yet, so load it again.
 */
async function retryStartPage() {
  const page = chrome.runtime.getURL("pages/options.html");
  const tabs = (await chrome.tabs.query({})).filter((tab) => (tab.pendingUrl ?? tab.url)?.startsWith(page));
  const loaded = await chrome.runtime.getContexts({ contextTypes: ["TAB"] });
  for (const { id, url, pendingUrl } of tabs) {
    if (!loaded.some(({ tabId }) => tabId === id)) await chrome.tabs.update(id, { url: pendingUrl ?? url });
  }
  return tabs.length > 0;
}
