/** A script's connection to the host. Its port is opened at the first call, and reopened if it was lost. */
class CatagentConnection {
  /** The extension's id. It is undefined in Firefox, which does not give it to user scripts. */
  static #extension = globalThis.chrome?.runtime?.id;

  #token;
  /** @type {{channel: CatagentChannel, close(failure: Failure): void} | undefined} */
  #open;

  /** @param {string} token Tells the background which script this is. */
  constructor(token) {
    this.#token = token;
    // When a page enters the back/forward cache, Firefox keeps its port open and Chromium closes it without
    // an event. So close it ourselves.
    /** @param {PageTransitionEvent} event */
    const onCached = ({ isTrusted, persisted }) => {
      if (isTrusted && persisted)
        this.#open?.close({ errorCode: "cancelled", message: "The page was left." });
    };
    /** @param {PageTransitionEvent} event */
    const onLeaving = ({ isTrusted }) => {
      if (isTrusted) this.#open?.channel.flush();
      // Adding this listener only now makes it run after the script's own listeners.
      addEventListener("pagehide", onCached, { once: true });
    };
    addEventListener("pagehide", onLeaving, { capture: true });
    addEventListener("pageshow", onCached, { capture: true });
  }

  /** Whether the extension was updated or disabled. Chromium leaves the script running when that happens. */
  static get orphaned() {
    return chrome.runtime?.id !== CatagentConnection.#extension;
  }

  /** @type {CatagentChannel["call"]} */
  async call(method, params, options) {
    this.#open ??= this.#connect();
    return this.#open.channel.call(method, params, options);
  }

  #connect() {
    if (CatagentConnection.orphaned) {
      const message = "The catagent extension was updated or switched off. Reload the page.";
      throw CatagentChannel.error("host_unavailable", message);
    }
    const port = chrome.runtime.connect({ name: this.#token });
    const lost = () =>
      close({ errorCode: "host_unavailable", message: "The catagent extension stopped. Try again." });
    const channel = new CatagentChannel((packets) => {
      try {
        port.postMessage(packets);
      } catch {
        lost();
      }
    });
    /** @param {Failure} failure */
    const close = (failure) => {
      if (this.#open?.channel === channel) this.#open = undefined;
      channel.close(failure);
      if (!CatagentConnection.orphaned) port.disconnect();
    };
    port.onDisconnect.addListener(lost);
    port.onMessage.addListener((/** @type {Packet[] | Failure} */ message) => {
      if ("errorCode" in message) close(message);
      else channel.receive(message);
    });
    return { channel, close };
  }
}

// The extension's pages are modules, so they can only reach this class through the global object.
Object.assign(globalThis, { CatagentConnection });
