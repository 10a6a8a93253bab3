// The browser's end of docs/protocol.md, for userscripts and the background alike.
// It is a classic script because a user-script world cannot load modules.

/**
 * @typedef {object} Packet
 * @property {"call" | "result" | "error" | "event" | "cancel" | "ack" | "closed"} kind
 * @property {number} [id]
 * @property {string} [body] JSON text.
 * @property {string} [method]
 * @property {number} [parent]
 * @property {boolean} [more]
 *
 * @typedef {{errorCode: string, message: string}} Failure
 *
 * @typedef {object} CallOptions
 * @property {(event: any) => void} [onEvent]
 * @property {(params: any, signal: AbortSignal) => Promise<unknown>} [onCall] Serves the host's calls back.
 * @property {AbortSignal} [signal] Asks the host to cancel. The call still ends with the host's answer.
 * @property {number} [parent] The host's call in whose course this one is made.
 * @property {string} [lane] Calls of one lane reach the host in order, however large they are.
 *
 * @typedef {(method: string, params: any, signal: AbortSignal, id: number) => unknown} Serve
 */

/** Sends packets in parts, a few at a time, so that a small packet never waits for a large one. */
class CatagentOutbox {
  static PART_CHARACTERS = 200_000;
  static WINDOW = 4;

  #transmit;
  #credit = CatagentOutbox.WINDOW;
  /** @type {Map<unknown, Packet[]>} */
  #lanes = new Map();

  /** @param {(packet: Packet) => void} transmit */
  constructor(transmit) {
    this.#transmit = transmit;
  }

  /**
   * @param {unknown} lane
   * @param {Packet} packet
   */
  send(lane, packet) {
    const waiting = this.#lanes.get(lane) ?? [];
    let rest = packet.body ?? "";
    while (rest.length > CatagentOutbox.PART_CHARACTERS) {
      let end = CatagentOutbox.PART_CHARACTERS;
      if ((rest.codePointAt(end - 1) ?? 0) > 0xffff) end--; // Not between the halves of a character.
      waiting.push({ ...packet, body: rest.slice(0, end), more: true });
      rest = rest.slice(end);
    }
    waiting.push({ ...packet, body: rest });
    this.#advance(lane, waiting);
  }

  /** @param {number} parts */
  acknowledge(parts) {
    this.#credit += parts;
    for (const [lane, waiting] of [...this.#lanes]) {
      if (this.#credit) this.#advance(lane, waiting);
    }
  }

  /**
   * @param {unknown} lane
   * @param {Packet[]} waiting
   */
  #advance(lane, waiting) {
    for (let next = waiting[0]; next && (this.#credit || !next.more); next = waiting[0]) {
      waiting.shift();
      if (next.more) this.#credit--;
      this.#transmit(next);
    }
    // To the back of the line, so that large transfers take turns.
    this.#lanes.delete(lane);
    if (waiting.length) this.#lanes.set(lane, waiting);
  }
}

/** Calls to the host over one port. */
class CatagentChannel {
  static MAX_CHARACTERS = 128 * 2 ** 20;

  #transmit;
  #standing;
  #outbox;
  #lastId = 0;
  /** @type {Map<number, CallOptions & {resolve(value: any): void, reject(error: Error): void, release(): void}>} */
  #calls = new Map();
  /** @type {Map<number, AbortController>} */
  #serving = new Map();
  /** @type {Map<string, string>} */
  #parts = new Map();

  /**
   * @param {(packet: Packet) => void} transmit
   * @param {Serve} [serve] Serves those of the host's calls that belong to no call of ours.
   */
  constructor(transmit, serve) {
    this.#transmit = transmit;
    this.#standing = serve;
    this.#outbox = new CatagentOutbox(transmit);
  }

  /** @param {Failure} failure */
  static error({ message, ...fields }) {
    return Object.assign(new Error(message), fields);
  }

  /**
   * @param {string} method
   * @param {unknown} params
   * @param {CallOptions} [options]
   * @returns {Promise<any>}
   */
  call(method, params, options = {}) {
    return new Promise((resolve, reject) => {
      const body = CatagentChannel.#encode(params);
      const id = ++this.#lastId;
      const lane = options.lane ?? id;
      const cancel = () => this.#outbox.send(lane, { kind: "cancel", id });
      const release = () => options.signal?.removeEventListener("abort", cancel);
      this.#calls.set(id, { ...options, resolve, reject, release });
      this.#outbox.send(lane, { kind: "call", id, method, body, parent: options.parent });
      options.signal?.addEventListener("abort", cancel);
    });
  }

  /** @param {Packet} packet */
  receive({ kind, id = 0, body = "", method = "", parent = 0, more }) {
    const key = `${kind} ${id}`;
    const text = (this.#parts.get(key) ?? "") + body;
    if (more) {
      this.#parts.set(key, text);
      this.#transmit({ kind: "ack" });
      return;
    }
    this.#parts.delete(key);

    if (kind === "ack") this.#outbox.acknowledge(1);
    else if (kind === "cancel") this.#serving.get(id)?.abort();
    else if (kind === "call") this.#serve(id, parent, method, JSON.parse(text));
    else if (kind === "event") this.#calls.get(id)?.onEvent?.(JSON.parse(text));
    else {
      const call = this.#calls.get(id);
      this.#calls.delete(id);
      call?.release();
      if (kind === "result") call?.resolve(JSON.parse(text));
      else call?.reject(CatagentChannel.error(JSON.parse(text)));
    }
  }

  /** Sends all that waits, now and from now on, because there may be no later. */
  flush() {
    this.#outbox.acknowledge(Number.POSITIVE_INFINITY);
  }

  /**
   * Ends everything in progress. The channel is of no use afterwards.
   * @param {Failure} failure
   */
  close(failure) {
    for (const id of this.#calls.keys()) this.receive({ kind: "error", id, body: JSON.stringify(failure) });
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
        : this.#standing?.(method, params, controller.signal, id));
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
      throw CatagentChannel.error({ errorCode: "invalid_argument", message });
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

// The background is a module, and sees only what is on the global object.
Object.assign(globalThis, { CatagentChannel });
