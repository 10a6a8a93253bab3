// While a page that the host opened is loading, its tab goes to another site only once the host has agreed.
//
// Firefox lets a listener delay a request. Chromium does not, so there a rule blocks the request, and the
// error page is reloaded after a yes. A reload repeats the request as it was, with its method and initiator.

import { withDebugger } from "./debugger.js";

/** @typedef {{tabId: number, requestId: string, url: string, method: string, initiator?: string, originUrl?: string, error?: string}} Request */

const RULES = chrome.declarativeNetRequest;
const POLL_MS = 20;
/** A page that redirects at once does so within this time after it has loaded. */
const SETTLED_MS = 100;
/** A navigation that has shown no page by then was a download, or was given up. */
const NO_PAGE_MS = 1000;
const AFTER_LOAD_MS = 1200;
/** For a page that is shown, but never finishes loading. */
const LONGEST_LOAD_MS = 30_000;
/** For a navigation that never starts. Questions to the user may come first. */
const LONGEST_START_MS = 15 * 60_000;
/** For each step of repeating a blocked request. */
const REPEAT_MS = 10_000;

/** @type {Map<string, Hold>} By the id that the host gave. */
const holds = new Map();
let lastRule = 0;

/**
 * The tabs in which a rule may have blocked the user's own request, which is then repeated.
 * Rules outlive the service worker, so at first these are the tabs that an earlier one held.
 */
const leftOver = (async () => {
  const rules = (await RULES?.getSessionRules()) ?? [];
  await RULES?.updateSessionRules({ removeRuleIds: rules.map(({ id }) => id) });
  return new Set(rules.flatMap(({ condition }) => condition.tabIds ?? []));
})();

export class Hold {
  /** @type {number | undefined} */
  tabId;

  #stopping = false;
  #ask;
  #ending = new AbortController();
  #isNewTab = false;
  /** @type {Set<string>} The starts of the URLs that may be requested. */
  #allowed = new Set();
  /** @type {number[]} */
  #rules = [];
  /** A request is under way or is waiting for an answer, and its page is not shown yet. */
  #pending = true;
  #asking = 0;
  #shownAt = Date.now();
  /** For how long the tab has been seen to be idle. It counts polls, which a busy computer delays. */
  #idleMs = 0;
  #requests = 0;
  /** @type {string | undefined} The id of the request that is under way. Firefox may call its tab complete. */
  #inFlight;

  /** @param {(url: string, signal: AbortSignal) => Promise<unknown>} ask Rejects if the URL is refused. */
  constructor(ask) {
    this.#ask = ask;
  }

  /** @param {string} id */
  static named(id) {
    const hold = holds.get(id);
    if (!hold) throw CatagentChannel.error("cancelled", "The navigation was cancelled.");
    return hold;
  }

  /** @param {number} tabId */
  static on(tabId) {
    return [...holds.values()].find((hold) => hold.tabId === tabId && !hold.ended);
  }

  get ended() {
    return this.#ending.signal.aborted;
  }

  /** Whether the page has loaded, and has not redirected at once. */
  get settled() {
    return this.ended || (!this.#asking && this.#idleMs >= (this.#pending ? NO_PAGE_MS : SETTLED_MS));
  }

  /**
   * @param {number} tabId
   * @param {string} url Where the tab is about to be sent.
   * @param {boolean} isNewTab
   */
  async attach(tabId, url, isNewTab) {
    await Hold.on(tabId)?.release();
    [this.tabId, this.#isNewTab] = [tabId, isNewTab];
    await this.#addRule("block", "|http");
    if (url.startsWith("http")) await this.#allow(url);
  }

  /**
   * Resolves when the hold is over.
   * @param {AbortSignal} signal
   */
  async keep(signal) {
    while (!this.ended && !signal.aborted) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (this.tabId === undefined) {
        if (Date.now() - this.#shownAt > LONGEST_START_MS) return;
        continue;
      }
      const tab = await chrome.tabs.get(this.tabId).catch(() => undefined);
      if (!tab) return;
      const busy = this.#asking || this.#inFlight || tab.status !== "complete" || tab.pendingUrl;
      this.#idleMs = busy ? 0 : this.#idleMs + POLL_MS;
      const endless = !this.#asking && !this.#inFlight && Date.now() - this.#shownAt > LONGEST_LOAD_MS;
      if (endless || this.#idleMs > AFTER_LOAD_MS) return;
    }
    // Nobody is left to ask, and the request under way could still be redirected.
    if (this.#pending && !this.settled) await this.#stop();
  }

  async release() {
    this.#ending.abort();
    await RULES?.updateSessionRules({ removeRuleIds: this.#rules });
  }

  /** Where the page goes after a click or a script is no longer part of the navigation. */
  async releaseIfLoaded() {
    if (this.settled) await this.release();
  }

  leaving() {
    [this.#pending, this.#idleMs] = [true, 0];
  }

  /** @param {Request} request */
  answered({ requestId }) {
    if (requestId === this.#inFlight) this.#inFlight = undefined;
  }

  /** @param {Request} request */
  requested(request) {
    this.leaving();
    this.#inFlight = request.requestId;
    this.#requests++;
    if (!isUsersOwn(request) || this.ended) return;
    // The user has taken the tab over. The rules may already have blocked this request.
    leftOver.then((tabs) => tabs.add(request.tabId));
    this.release();
  }

  shown() {
    [this.#pending, this.#shownAt] = [this.#asking > 0, Date.now()];
  }

  /**
   * Whether the request may go on. If it may, `resume` is run first.
   * @param {Request} request
   * @param {() => Promise<unknown>} [resume]
   */
  async admits(request, resume) {
    this.requested(request);
    if (resume) this.answered(request);
    this.#asking++;
    try {
      if (this.ended) return true;
      if (!this.#allowed.has(startOf(request.url))) {
        await this.#ask(request.url, this.#ending.signal);
        await this.#allow(request.url);
      } else if (resume) return false; // Another extension has blocked it.
      const before = this.#requests;
      await resume?.();
      if (resume) await waitUntil(() => this.#requests > before || this.ended);
      return true;
    } catch {
      await this.#stop();
      return false;
    } finally {
      this.#asking--;
      this.#idleMs = 0;
    }
  }

  /**
   * Leaves the page, so that neither it nor a restored session can try again once the hold is over.
   */
  async #stop() {
    const tabId = this.tabId;
    if (this.ended || this.#stopping || tabId === undefined) return;
    this.#stopping = true;
    const leaving = this.#isNewTab
      ? chrome.tabs.remove(tabId)
      : chrome.tabs.update(tabId, { url: "about:blank" });
    await leaving.catch(() => {});
    await this.release();
  }

  /** @param {string} url */
  async #allow(url) {
    const start = startOf(url);
    // In a rule, a star would stand for any site.
    if (start.includes("*"))
      throw CatagentChannel.error("invalid_argument", `"${start}" is not a usable address.`);
    // Browsers try https first by themselves.
    for (const each of new Set([start, start.replace(/^http:(?=[^:]*$)/, "https:")])) {
      this.#allowed.add(each);
      await this.#addRule("allow", `|${each}`);
    }
  }

  /**
   * @param {"allow" | "block"} type Of two rules that match, "allow" wins.
   * @param {string} urlFilter
   */
  async #addRule(type, urlFilter) {
    await leftOver;
    this.#ending.signal.throwIfAborted();
    const id = ++lastRule;
    this.#rules.push(id);
    await RULES?.updateSessionRules({
      addRules: [
        {
          id,
          action: { type },
          condition: { urlFilter, tabIds: [Number(this.tabId)], resourceTypes: ["main_frame"] },
        },
      ],
    });
  }
}

/** @type {import("./services.js").Service} Lasts as long as the hold, which `sendTab` puts on a tab. */
export async function keepHold({ id }, signal, _host, callBack) {
  const hold = new Hold((url, ending) => callBack("tabs.admit", { url }, ending));
  holds.set(id, hold);
  try {
    await hold.keep(signal);
  } finally {
    await hold.release();
    holds.delete(id);
  }
  return null;
}

/**
 * Whether the request came from the browser's own controls, such as the address bar or a bookmark.
 * @param {{initiator?: string, originUrl?: string}} request
 */
export function isUsersOwn({ initiator, originUrl }) {
  return !(initiator ?? originUrl);
}

export function watchHeldTabs() {
  /** @type {chrome.webRequest.RequestFilter} */
  const pages = { urls: ["http://*/*", "https://*/*"], types: ["main_frame"] };
  chrome.webNavigation.onCommitted.addListener(({ tabId, frameId }) => frameId || Hold.on(tabId)?.shown());
  chrome.webNavigation.onBeforeNavigate.addListener(
    ({ tabId, frameId }) => frameId || Hold.on(tabId)?.leaving(),
  );
  /** @param {Request} request */
  const answered = (request) => Hold.on(request.tabId)?.answered(request);
  chrome.webRequest.onResponseStarted.addListener(answered, pages);
  chrome.webRequest.onErrorOccurred.addListener(answered, pages);
  if (RULES) {
    chrome.webRequest.onBeforeRequest.addListener(
      (request) => void Hold.on(request.tabId)?.requested(request),
      pages,
    );
    chrome.webRequest.onErrorOccurred.addListener(onBlocked, pages);
  } else {
    /** @type {(request: Request) => any} */
    const delay = (request) =>
      Hold.on(request.tabId)
        ?.admits(request)
        .then((admitted) => ({ cancel: !admitted }));
    chrome.webRequest.onBeforeRequest.addListener(delay, pages, ["blocking"]);
  }
}

/** @param {Request} request */
async function onBlocked(request) {
  if (request.error !== "net::ERR_BLOCKED_BY_CLIENT") return;
  const hold = Hold.on(request.tabId);
  if (hold) await hold.admits(request, () => repeat(request));
  else if ((await leftOver).delete(request.tabId) && request.initiator !== location.origin)
    await repeat(request);
}

/** @param {Request} request */
async function repeat({ tabId, url, method }) {
  const isShown = async () => {
    const frame = await chrome.webNavigation.getFrame({ tabId, frameId: 0 });
    const { status } = await chrome.tabs.get(tabId);
    return status === "complete" && frame?.errorOccurred && frame.url.split("#")[0] === url.split("#")[0];
  };
  if (!(await waitUntil(isShown))) return; // The tab has gone elsewhere meanwhile.
  if (method === "GET") await chrome.tabs.reload(tabId);
  // Any other reload of a form's result would ask the user whether to send the form again.
  else await withDebugger(tabId, AbortSignal.timeout(REPEAT_MS), (send) => send("Page.reload"));
}

/**
 * Whether the condition came true in time.
 * @param {() => unknown} condition
 */
async function waitUntil(condition) {
  for (const end = Date.now() + REPEAT_MS; Date.now() < end; ) {
    if (await condition()) return true;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  return false;
}

/** @param {string} url */
function startOf(url) {
  return url.slice(0, url.indexOf("/", "https://".length) + 1);
}
