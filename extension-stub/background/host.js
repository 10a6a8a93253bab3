// One run of the native host, shared by all ports.

const HOST_NAME = "catagent.host";
const PROTOCOL = 2;
const GREETING_TIMEOUT_MS = 30_000;
const INSTALL = "Run `python3 install.py` in catagent's folder, or `catagent install`, then try again.";

/**
 * @typedef {{kind: "script" | "sandbox" | "page" | "background", id?: string, tab?: number, origin?: string, firefox?: boolean, window?: import("./windows.js").WindowKind}} Caller
 * @typedef {{receive(packets: Packet[]): void, close(failure: Failure): void}} Endpoint
 */

export class Host {
  /** @type {string | undefined} */
  version;
  /** @type {Failure | undefined} Set once this run has ended. */
  failure;

  #native = chrome.runtime.connectNative(HOST_NAME);
  #silence = setTimeout(
    () => this.end(unavailable(`The catagent host did not start. ${INSTALL}`)),
    GREETING_TIMEOUT_MS,
  );
  /** @type {Map<number, Endpoint>} */
  #endpoints = new Map();
  #lastPort = 0;
  /** @type {object[]} Nothing is sent until the host is known to speak our protocol. */
  #held = [];

  constructor() {
    this.#native.onMessage.addListener((frame) => this.#receive(frame));
    this.#native.onDisconnect.addListener(() =>
      this.end(
        this.#explain((chrome.runtime.lastError ?? Reflect.get(this.#native, "error"))?.message ?? ""),
      ),
    );
  }

  /**
   * Opens a port. The host takes `caller` as the sender of everything on it.
   * @param {Caller} caller
   * @param {Endpoint} endpoint
   */
  open(caller, endpoint) {
    const port = ++this.#lastPort;
    this.#endpoints.set(port, endpoint);
    this.#send({ port, open: caller });
    return {
      /** @param {unknown} packets */
      send: (packets) => this.#send({ port, packets }),
      close: () => {
        this.#endpoints.delete(port);
        this.#send({ port, close: true });
      },
    };
  }

  /** @param {object} frame */
  #send(frame) {
    if (this.failure) return;
    try {
      if (this.version) this.#native.postMessage(frame);
      else this.#held.push(frame);
    } catch (error) {
      console.error(error); // A script has gone around its channel, and sent what is not JSON.
    }
  }

  /** @param {{port: number, packets: Packet[], failure?: Failure, hello?: {protocol: number, version: string}}} frame */
  #receive({ port, packets, failure, hello }) {
    if (failure) this.end(failure);
    else if (!hello) this.#endpoints.get(port)?.receive(packets);
    else if (hello.protocol === PROTOCOL) {
      clearTimeout(this.#silence);
      this.version = hello.version;
      for (const frame of this.#held.splice(0)) this.#send(frame);
    } else {
      const ours = chrome.runtime.getManifest().version;
      const fix =
        hello.protocol > PROTOCOL ? "Reload the extension on the browser's extensions page." : INSTALL;
      this.end(
        unavailable(`The catagent host (${hello.version}) and extension (${ours}) do not match. ${fix}`),
      );
    }
  }

  /** @param {string} reason The browser's words. */
  #explain(reason) {
    if (this.version) return unavailable("The catagent host stopped. It restarts by itself; try again.");
    if (reason.includes("administrator")) return unavailable(`${reason} Ask them to allow ${HOST_NAME}.`);
    const state = /not found|No such native/.test(reason)
      ? "is not installed for this browser"
      : `cannot start (${reason})`;
    return unavailable(`The catagent host ${state}. ${INSTALL}`);
  }

  /**
   * Stops the host and fails every port.
   * @param {Failure} failure
   */
  end(failure) {
    if (this.failure) return;
    this.failure = failure;
    clearTimeout(this.#silence);
    this.#native.disconnect();
    for (const endpoint of this.#endpoints.values()) endpoint.close(failure);
  }
}

/** @param {string} message */
function unavailable(message) {
  return { errorCode: "host_unavailable", message };
}
