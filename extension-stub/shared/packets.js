// Packets of any size, carried in parts and in bundles; see docs/protocol.md. A classic script, like channel.js.

/**
 * @typedef {object} Packet
 * @property {"call" | "result" | "error" | "event" | "cancel" | "ack"} kind
 * @property {number} [id]
 * @property {string} [body] JSON text.
 * @property {any} [data] A piece of the payload: base64 on its way, and otherwise bytes.
 * @property {string} [text] The same, if it is text.
 * @property {string} [method]
 * @property {number} [parent]
 * @property {boolean} [more]
 * @property {boolean} [deflated]
 *
 * @typedef {Packet & {payload: Uint8Array<ArrayBuffer>[]}} Whole
 */

/** Sends packets in parts, a few at a time, so that a small packet never waits for a large one. */
class CatagentOutbox {
  static PART_CHARACTERS = 120_000;
  static WINDOW = 12;
  static PARTS_PER_ACK = 4;
  /** Packets that leave at once. Further ones wait for the script to pause, which at an `alert` it does not. */
  static UNBUNDLED = 8;

  #transmit;
  #credit = CatagentOutbox.WINDOW;
  /** @type {Map<unknown, Packet[]>} */
  #lanes = new Map();
  /** @type {Packet[]} */
  #bundle = [];
  #bundled = 0;
  #sincePause = 0;

  /** @param {(packets: Packet[]) => void} transmit */
  constructor(transmit) {
    this.#transmit = transmit;
  }

  /**
   * @param {unknown} lane
   * @param {Packet} packet
   * @param {string | ArrayBuffer} [payload]
   */
  send(lane, packet, payload = "") {
    const { body = "", ...head } = packet;
    const parts = [...CatagentOutbox.#cut(payload, "text"), ...CatagentOutbox.#cut(body, "body")];
    const waiting = this.#lanes.get(lane) ?? [];
    for (const part of parts.slice(0, -1)) waiting.push({ ...head, ...part, more: true });
    waiting.push({ ...head, ...parts.at(-1) });
    this.#advance(lane, waiting);
  }

  /**
   * @param {string | ArrayBuffer} whole
   * @param {"body" | "text"} field Where text goes.
   */
  static *#cut(whole, field) {
    const length = typeof whole === "string" ? whole.length : whole.byteLength;
    for (let start = 0, end = 0; start < length; start = end) {
      end = Math.min(start + CatagentOutbox.PART_CHARACTERS, length);
      if (typeof whole !== "string") yield { data: new Uint8Array(whole, start, end - start) };
      else {
        if ((whole.codePointAt(end - 1) ?? 0) > 0xffff) end--; // Not between the halves of a character.
        yield { [field]: whole.slice(start, end) };
      }
    }
  }

  /**
   * Sends a packet past all lanes. A browser's cost is mostly per message, so a flood of them is bundled.
   * @param {Packet} packet
   */
  post(packet) {
    if (!this.#sincePause++) {
      Promise.resolve().then(() => {
        this.#sincePause = 0;
        this.#sendBundle();
      });
    }
    this.#bundle.push(packet.data ? { ...packet, data: packet.data.toBase64() } : packet);
    this.#bundled += 100 + (packet.body ?? packet.text ?? packet.data ?? "").length;
    if (this.#sincePause <= CatagentOutbox.UNBUNDLED || this.#bundled >= CatagentOutbox.PART_CHARACTERS)
      this.#sendBundle();
  }

  #sendBundle() {
    this.#bundled = 0;
    if (this.#bundle.length) this.#transmit(this.#bundle.splice(0));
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
      this.post(next);
    }
    // To the back of the line, so that large transfers take turns.
    this.#lanes.delete(lane);
    if (waiting.length) this.#lanes.set(lane, waiting);
  }
}

/** Joins parts into packets, and hands them on in their order. */
class CatagentInbox {
  // Taken now, since a script's libraries may replace them.
  static #Response = Response;
  static #Inflater = DecompressionStream;

  #deliver;
  #acknowledge;
  /** @type {Map<string, Whole>} */
  #parts = new Map();
  /** @type {Promise<unknown> | undefined} The last packet that is waiting, while one is being inflated. */
  #behind;

  /**
   * @param {(whole: Whole) => void} deliver
   * @param {() => void} acknowledge
   */
  constructor(deliver, acknowledge) {
    this.#deliver = deliver;
    this.#acknowledge = acknowledge;
  }

  /**
   * @param {Whole["payload"]} pieces
   * @param {boolean} keepBom
   */
  static text(pieces, keepBom) {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: keepBom });
    return (
      pieces.reduce((text, piece) => text + decoder.decode(piece, { stream: true }), "") + decoder.decode()
    );
  }

  /** @param {Packet} packet */
  add(packet) {
    if (!packet.deflated && !this.#behind) return this.#take(CatagentInbox.#decode(packet));
    const part = packet.deflated
      ? CatagentInbox.#inflate(packet).catch((error) => this.#giveUp(packet, error))
      : CatagentInbox.#decode(packet);
    const taken = Promise.all([part, this.#behind])
      .then(([ready]) => this.#take(ready))
      .catch((error) => console.error(error))
      .then(() => {
        if (this.#behind === taken) this.#behind = undefined;
      });
    this.#behind = taken;
  }

  /**
   * Fails the call, which must not go on with a part missing. What stands in for it keeps the acks going.
   * @param {Packet} packet
   * @param {unknown} error
   */
  #giveUp(packet, error) {
    const body = JSON.stringify({
      errorCode: "internal_error",
      message: `The answer cannot be unpacked: ${error}`,
    });
    if (packet.kind !== "call") this.#deliver({ kind: "error", id: packet.id, body, payload: [] });
    return { ...packet, body: "\0", payload: [] }; // No JSON has that character.
  }

  /** @param {Whole} part */
  #take(part) {
    const key = `${part.kind} ${part.id}`;
    const whole = this.#parts.get(key) ?? { ...part, body: "", payload: [] };
    whole.body += part.body ?? "";
    whole.payload.push(...part.payload);
    if (part.more) {
      this.#parts.set(key, whole);
      this.#acknowledge();
    } else {
      this.#parts.delete(key);
      this.#deliver(whole);
    }
  }

  /** @param {Packet} packet */
  static #decode({ data, ...head }) {
    return { ...head, payload: data ? [Uint8Array.fromBase64(data)] : [] };
  }

  /** @param {Packet} packet */
  static async #inflate({ data, ...head }) {
    // In Firefox a userscript cannot write to a stream itself.
    const packed = /** @type {ReadableStream} */ (
      new CatagentInbox.#Response(Uint8Array.fromBase64(data ?? head.body)).body
    );
    const reader = packed.pipeThrough(new CatagentInbox.#Inflater("deflate-raw")).getReader();
    const pieces = [];
    for (let read = await reader.read(); !read.done; read = await reader.read()) pieces.push(read.value);
    return data
      ? { ...head, payload: pieces }
      : { ...head, body: CatagentInbox.text(pieces, true), payload: [] };
  }
}

// The background is a module, and sees only what is on the global object.
Object.assign(globalThis, { CatagentOutbox, CatagentInbox });
