// The browser's side of docs/protocol.md. Userscripts, sandboxes, pages and the background all use it.
// It is a classic script because a user-script world cannot load modules.

/** @typedef {keyof HostMethods} HostMethod `HostMethods` is generated; see tests/protocol_types.py. */
/**
 * @template {HostMethod} M
 * @typedef {HostMethods[M]["params"]} HostParams
 */
/**
 * @template {HostMethod} M
 * @typedef {HostMethods[M]["result"]} HostResult
 */
/**
 * @template {HostMethod} M
 * @typedef {HostMethods[M]["event"]} HostEvent
 */

/**
 * @template [Event=never]
 * @typedef {object} CallOptions
 * @property {(event: Event) => void} [onEvent]
 * @property {(params: any, signal: AbortSignal) => Promise<unknown>} [onCall] Handles the calls that the host
 *   makes back to us during this call.
 * @property {AbortSignal} [signal] Asks the host to cancel. The call still ends with the host's answer.
 * @property {number} [parent] The id of the host's call that we are handling while we make this one.
 * @property {string | ArrayBuffer} [payload] Data to send alongside the JSON. A payload from the host arrives
 *   as the `payload` property of the result or event.
 * @property {string} [lane] Calls with the same lane reach the host in order, however large they are.
 */

/**
 * @typedef {{errorCode: string, message: string}} Failure
 * @typedef {(method: string, params: any, signal: AbortSignal, id: number) => unknown} Serve
 */

/** Makes calls to the host over one port, and handles the host's calls on that port. */
class CatagentChannel {
  static MAX_CHARACTERS = 128 * 2 ** 20;

  #defaultHandler;
  #outbox;
  #lastId = 0;
  /** @type {Map<number, CallOptions<any> & {resolve(value: any): void, reject(error: Error): void, release(): void}>} */
  #calls = new Map();
  /** @type {Map<number, AbortController>} */
  #serving = new Map();
  #inbox = new CatagentInbox(
    (whole) => this.#dispatch(whole),
    () => this.#outbox.post({ kind: "ack" }),
  );

  /**
   * @param {(packets: Packet[]) => void} transmit
   * @param {Serve} [serve] Handles calls from the host that have no parent call.
   */
  constructor(transmit, serve) {
    this.#defaultHandler = serve;
    this.#outbox = new CatagentOutbox(transmit);
  }

  /**
   * @param {string} errorCode
   * @param {string} message
   */
  static error(errorCode, message) {
    return Object.assign(new Error(message), { errorCode });
  }

  /**
   * @template {HostMethod} M
   * @param {M} method
   * @param {HostParams<M>} params
   * @param {CallOptions<HostEvent<M>>} [options]
   * @returns {Promise<HostResult<M>>}
   */
  call(method, params, options = {}) {
    return new Promise((resolve, reject) => {
      const { payload = "", ...kept } = options;
      const body = CatagentChannel.#encode(params);
      const id = ++this.#lastId;
      const lane = options.lane ?? id;
      const cancel = () => this.#outbox.send(lane, { kind: "cancel", id });
      const release = () => options.signal?.removeEventListener("abort", cancel);
      this.#calls.set(id, { ...kept, resolve, reject, release });
      this.#outbox.send(lane, { kind: "call", id, method, body, parent: options.parent }, payload);
      options.signal?.addEventListener("abort", cancel);
    });
  }

  /** @param {Packet[]} packets */
  receive(packets) {
    for (const packet of packets) this.#inbox.add(packet);
  }

  /** @param {Packet & Partial<JoinedPacket>} whole */
  #dispatch({ kind, id = 0, body = "", method = "", parent = 0, payload }) {
    const value = () => (payload?.length ? { ...JSON.parse(body), payload } : JSON.parse(body));
    if (kind === "ack") this.#outbox.acknowledge(CatagentOutbox.PARTS_PER_ACK);
    else if (kind === "cancel") this.#serving.get(id)?.abort();
    else if (kind === "call") this.#serve(id, parent, method, value());
    else if (kind === "event") this.#calls.get(id)?.onEvent?.(value());
    else {
      const call = this.#calls.get(id);
      this.#calls.delete(id);
      call?.release();
      if (kind === "result") call?.resolve(value());
      else {
        const { message, ...fields } = value();
        call?.reject(Object.assign(new Error(message), fields));
      }
    }
  }

  /**
   * Sends everything without waiting for acknowledgements, now and in future. Used when the page is closing.
   */
  flush() {
    this.#outbox.acknowledge(Number.POSITIVE_INFINITY);
  }

  /**
   * Rejects all pending calls and aborts all running handlers. The channel cannot be used afterwards.
   * @param {Failure} failure
   */
  close(failure) {
    for (const id of this.#calls.keys()) this.#dispatch({ kind: "error", id, body: JSON.stringify(failure) });
    for (const controller of this.#serving.values()) controller.abort();
  }

  /**
   * @param {number} id
   * @param {number} parent
   * @param {string} method
   * @param {unknown} params
   */
  async #serve(id, parent, method, params) {
    const controller = new AbortController();
    this.#serving.set(id, controller);
    /** @type {Packet} */
    let answer;
    try {
      const result = await (parent
        ? this.#calls.get(parent)?.onCall?.(params, controller.signal)
        : this.#defaultHandler?.(method, params, controller.signal, id));
      answer = { kind: "result", id, body: CatagentChannel.#encode(result) };
    } catch (/** @type {any} */ error) {
      const errorCode = typeof error?.errorCode === "string" ? error.errorCode : undefined;
      answer = {
        kind: "error",
        id,
        body: JSON.stringify({ message: CatagentChannel.#describe(error), errorCode }),
      };
    }
    this.#serving.delete(id);
    if (!controller.signal.aborted) this.#outbox.send(controller, answer);
  }

  /** @param {unknown} value */
  static #encode(value) {
    try {
      const text = JSON.stringify(value) ?? "null";
      if (text.length <= CatagentChannel.MAX_CHARACTERS) return text;
      throw new Error(`it is over the limit of ${CatagentChannel.MAX_CHARACTERS} characters`);
    } catch (error) {
      const message = `This value cannot be sent as JSON: ${CatagentChannel.#describe(error)}`;
      throw CatagentChannel.error("invalid_argument", message);
    }
  }

  /** @param {any} thrown A script can throw anything. */
  static #describe(thrown) {
    try {
      if (typeof thrown?.message === "string") return thrown.message;
      return typeof thrown === "object" ? String(JSON.stringify(thrown)) : String(thrown);
    } catch {
      return "An unreadable value was thrown.";
    }
  }
}

// The background is a module, so it can only reach this class through the global object.
Object.assign(globalThis, { CatagentChannel });
