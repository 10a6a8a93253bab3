// The connection to one host process. All ports share it.

const HOST_NAME = "catagent.host";
const PROTOCOL = 3;
const START_TIMEOUT_MS = 30_000;
const INSTALL = "Run `python3 install.py` in catagent's folder, or `catagent install`, then try again.";

/**
 * @typedef {{receive(packets: Packet[]): void, close(failure: Failure): void}} Endpoint
 */

export class Host {
  /** @type {string | undefined} */
  version;
  /** @type {Failure | undefined} Why the connection ended, once it has. */
  failure;

  #native = chrome.runtime.connectNative(HOST_NAME);
  #startTimer = setTimeout(
    () => this.end(unavailable(`The catagent host did not start. ${INSTALL}`)),
    START_TIMEOUT_MS,
  );
  /** @type {Map<number, Endpoint>} */
  #endpoints = new Map();
  #lastPort = 0;
  /** @type {object[]} Frames wait here until the host has confirmed that it uses our protocol version. */
  #queued = [];

  constructor() {
    this.#native.onMessage.addListener((frame) => this.#receive(frame));
    this.#native.onDisconnect.addListener(() =>
      this.end(
        this.#explain((chrome.runtime.lastError ?? Reflect.get(this.#native, "error"))?.message ?? ""),
      ),
    );
  }

  /**
   * Opens a port. The host treats everything on this port as coming from `caller`.
   * @param {ToHost.Caller} caller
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
      else this.#queued.push(frame);
    } catch (error) {
      console.error(error); // A script bypassed its channel and sent a value that is not JSON.
    }
  }

  /** @param {{port: number, packets: Packet[], failure?: Failure, hello?: {protocol: number, version: string}}} frame */
  #receive({ port, packets, failure, hello }) {
    if (failure) this.end(failure);
    else if (!hello) this.#endpoints.get(port)?.receive(packets);
    else if (hello.protocol === PROTOCOL) {
      clearTimeout(this.#startTimer);
      this.version = hello.version;
      for (const frame of this.#queued.splice(0)) this.#send(frame);
    } else {
      const ours = chrome.runtime.getManifest().version;
      const fix =
        hello.protocol > PROTOCOL ? "Reload the extension on the browser's extensions page." : INSTALL;
      this.end(
        unavailable(`The catagent host (${hello.version}) and extension (${ours}) do not match. ${fix}`),
      );
    }
  }

  /** @param {string} reason The browser's error message. */
  #explain(reason) {
    if (this.version)
      return unavailable("The catagent host stopped. It restarts automatically, so try again.");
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
    clearTimeout(this.#startTimer);
    this.#native.disconnect();
    for (const endpoint of this.#endpoints.values()) endpoint.close(failure);
  }
}

/** @param {string} message */
function unavailable(message) {
  return { errorCode: "host_unavailable", message };
}
