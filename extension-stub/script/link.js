/** A script's way to the host. Its port opens at the first call, and again after it was lost. */
class CatagentLink {
  /** Firefox does not tell user scripts. */
  static #extension = globalThis.chrome?.runtime?.id;

  #token;
  /** @type {{channel: CatagentChannel, close(failure: Failure): void} | undefined} */
  #open;

  /** @param {string} token Tells the background which script this is. */
  constructor(token) {
    this.#token = token;
    // Of a page that is cached, Firefox keeps the port open, and Chromium closes it without a word.
    /** @param {PageTransitionEvent} event */
    const onCached = ({ isTrusted, persisted }) => {
      if (isTrusted && persisted)
        this.#open?.close({ errorCode: "cancelled", message: "The page was left." });
    };
    /** @param {PageTransitionEvent} event */
    const onLeaving = ({ isTrusted }) => {
      if (isTrusted) this.#open?.channel.flush();
      addEventListener("pagehide", onCached, { once: true }); // Now, so that the script's own listeners come first.
    };
    addEventListener("pagehide", onLeaving, { capture: true });
    addEventListener("pageshow", onCached, { capture: true });
  }

  /** Chromium leaves a script running when its extension goes. */
  static get orphaned() {
    return chrome.runtime?.id !== CatagentLink.#extension;
  }

  /** @type {CatagentChannel["call"]} */
  async call(method, params, options) {
    this.#open ??= this.#connect();
    return this.#open.channel.call(method, params, options);
  }

  #connect() {
    if (CatagentLink.orphaned) {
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
      if (!CatagentLink.orphaned) port.disconnect();
    };
    port.onDisconnect.addListener(lost);
    port.onMessage.addListener((/** @type {Packet[] | Failure} */ message) => {
      if ("errorCode" in message) close(message);
      else channel.receive(message);
    });
    return { channel, close };
  }
}

// The extension's pages are modules, and see only what is on the global object.
Object.assign(globalThis, { CatagentLink });
