// Checks the redirects of a page that the host opened. While that page is loading, its tab is "held": the tab
// can only go to another site after the host has allowed it.
//
// In Firefox a listener delays the request until the host answers. Chromium cannot delay a request, so a rule
// blocks it, and we reload the error page if the host allows it. The reload repeats the original request,
// with the same method and initiator.

import { withDebugger } from "./debugger.js";

/** @typedef {{tabId: number, requestId: string, url: string, method: string, initiator?: string, originUrl?: string, error?: string}} Request */

const RULES = chrome.declarativeNetRequest;
const POLL_MS = 20;
/** How long to wait after a page has loaded, in case it redirects immediately. */
const SETTLED_MS = 100;
/** A navigation that has shown no page after this time was a download, or was abandoned. */
const NO_PAGE_MS = 1000;
const AFTER_LOAD_MS = 1200;
/** The timeout for a page that is shown but never finishes loading. */
const LONGEST_LOAD_MS = 30_000;
/** The timeout for a navigation that never starts. It is long because the user may be asked first. */
const LONGEST_START_MS = 15 * 60_000;
/** The timeout for each step of repeating a blocked request. */
const REPEAT_MS = 10_000;

/** @type {Map<string, Hold>} The keys are ids that the host chooses. */
const holds = new Map();
let lastRule = 0;

/**
 * The tabs in which a rule may have blocked a request that the user made. Such a request is repeated. Rules
 * outlive the service worker, so the set starts with the tabs that the previous worker held.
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
  /** @type {Set<string>} The URL prefixes (scheme and host) that the tab may request. */
  #allowed = new Set();
  /** @type {number[]} */
  #rules = [];
  /** True while a request is in progress or waiting for permission, and its page is not shown yet. */
  #pending = true;
  #asking = 0;
  #shownAt = Date.now();
  /** How long the tab has been idle. It counts polls, not clock time, so a busy computer waits longer. */
  #idleMs = 0;
  #requests = 0;
  /**
   * The id of the request in progress. Firefox may report the tab as complete during it.
   * @type {string | undefined}
   */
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

  /** Whether the page has loaded and did not redirect immediately. */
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
    // The host can no longer be asked, and the request in progress could still be redirected.
    if (this.#pending && !this.settled) await this.#stop();
  }

  async release() {
    this.#ending.abort();
    await RULES?.updateSessionRules({ removeRuleIds: this.#rules });
  }

  /** Ends the hold before a click or a script, because where those lead is not part of the navigation. */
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
    if (!isUserNavigation(request) || this.ended) return;
    // The user has navigated the tab themselves. Our rules may already have blocked this request.
    leftOver.then((tabs) => tabs.add(request.tabId));
    this.release();
  }

  shown() {
    [this.#pending, this.#shownAt] = [this.#asking > 0, Date.now()];
  }

  /**
   * Returns whether the request is allowed. If it is, and it was blocked, `resume` repeats it first.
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

  /** Leaves the page, so that neither the page nor a restored session can retry after the hold has ended. */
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
    // In a rule, "*" is a wildcard that would match other sites.
    if (start.includes("*"))
      throw CatagentChannel.error("invalid_argument", `"${start}" is not a valid address.`);
    // Browsers may upgrade an http URL to https, so allow both.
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

/**
 * Creates a hold and runs until it ends. `navigateTab` attaches the hold to a tab.
 * @type {import("./services.js").Service}
 */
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
export function isUserNavigation({ initiator, originUrl }) {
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
  if (!(await waitUntil(isShown))) return; // The tab has navigated elsewhere in the meantime.
  if (method === "GET") await chrome.tabs.reload(tabId);
  // `tabs.reload` would ask the user whether to submit the form again. The debugger's reload does not.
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
