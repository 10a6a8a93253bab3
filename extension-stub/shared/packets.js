// Splits large packets into parts, bundles small ones, and joins parts again; see docs/protocol.md. This is a
// classic script, like channel.js.

/**
 * @typedef {object} Packet
 * @property {"call" | "result" | "error" | "event" | "cancel" | "ack"} kind
 * @property {number} [id]
 * @property {string} [body] JSON text.
 * @property {any} [data] A part of a binary payload. It is base64 on the wire, and bytes in the outbox.
 * @property {string} [text] A part of a text payload.
 * @property {string} [method]
 * @property {number} [parent]
 * @property {boolean} [more]
 * @property {boolean} [deflated]
 *
 * @typedef {Packet & {payload: Uint8Array<ArrayBuffer>[]}} JoinedPacket
 */

/** Sends large packets a few parts at a time, so that a small packet never has to wait for a large one. */
class CatagentOutbox {
  static PART_CHARACTERS = 120_000;
  static WINDOW = 12;
  static PARTS_PER_ACK = 4;
  /**
   * How many packets in a row are sent immediately. Any more are bundled until the script yields. The first
   * few must not wait, because a script that calls `alert` does not yield.
   */
  static UNBUNDLED = 8;

  #transmit;
  #credit = CatagentOutbox.WINDOW;
  /** @type {Map<unknown, Packet[]>} */
  #lanes = new Map();
  /** @type {Packet[]} */
  #bundle = [];
  #bundled = 0;
  #sentThisTask = 0;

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
   * @param {"body" | "text"} field The field of the packet in which text is sent.
   */
  static *#cut(whole, field) {
    const length = typeof whole === "string" ? whole.length : whole.byteLength;
    for (let start = 0, end = 0; start < length; start = end) {
      end = Math.min(start + CatagentOutbox.PART_CHARACTERS, length);
      if (typeof whole !== "string") yield { data: new Uint8Array(whole, start, end - start) };
      else {
        if ((whole.codePointAt(end - 1) ?? 0) > 0xffff) end--; // Do not split a surrogate pair.
        yield { [field]: whole.slice(start, end) };
      }
    }
  }

  /**
   * Sends a packet without queueing it in a lane. Bursts are bundled, because most of the browser's cost is
   * per message.
   * @param {Packet} packet
   */
  post(packet) {
    if (!this.#sentThisTask++) {
      Promise.resolve().then(() => {
        this.#sentThisTask = 0;
        this.#sendBundle();
      });
    }
    this.#bundle.push(packet.data ? { ...packet, data: packet.data.toBase64() } : packet);
    this.#bundled += 100 + (packet.body ?? packet.text ?? packet.data ?? "").length;
    if (this.#sentThisTask <= CatagentOutbox.UNBUNDLED || this.#bundled >= CatagentOutbox.PART_CHARACTERS)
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
    // Move the lane to the end of the map, so that large transfers take turns.
    this.#lanes.delete(lane);
    if (waiting.length) this.#lanes.set(lane, waiting);
  }
}

/** Joins parts into whole packets, and delivers them in the order in which they arrived. */
class CatagentInbox {
  // Saved now, because a script's libraries may replace these globals.
  static #Response = Response;
  static #Inflater = DecompressionStream;

  #deliver;
  #acknowledge;
  /** @type {Map<string, JoinedPacket>} */
  #parts = new Map();
  /**
   * While a packet is being decompressed, this is the end of the queue behind it.
   * @type {Promise<unknown> | undefined}
   */
  #queueEnd;

  /**
   * @param {(whole: JoinedPacket) => void} deliver
   * @param {() => void} acknowledge
   */
  constructor(deliver, acknowledge) {
    this.#deliver = deliver;
    this.#acknowledge = acknowledge;
  }

  /**
   * @param {JoinedPacket["payload"]} pieces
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
    if (!packet.deflated && !this.#queueEnd) return this.#take(CatagentInbox.#decode(packet));
    const part = packet.deflated
      ? CatagentInbox.#inflate(packet).catch((error) => this.#failCall(packet, error))
      : CatagentInbox.#decode(packet);
    const taken = Promise.all([part, this.#queueEnd])
      .then(([ready]) => this.#take(ready))
      .catch((error) => console.error(error))
      .then(() => {
        if (this.#queueEnd === taken) this.#queueEnd = undefined;
      });
    this.#queueEnd = taken;
  }

  /**
   * Rejects the call, because it cannot continue with a part missing. Returns a placeholder for the part, so
   * that it is still acknowledged.
   * @param {Packet} packet
   * @param {unknown} error
   */
  #failCall(packet, error) {
    const body = JSON.stringify({
      errorCode: "internal_error",
      message: `The host's answer could not be decompressed: ${error}`,
    });
    if (packet.kind !== "call") this.#deliver({ kind: "error", id: packet.id, body, payload: [] });
    return { ...packet, body: "\0", payload: [] }; // This character makes sure that the body is invalid JSON.
  }

  /** @param {JoinedPacket} part */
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
    // In Firefox a userscript cannot write to a stream, so get one from a Response.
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

// The background is a module, so it can only reach these classes through the global object.
Object.assign(globalThis, { CatagentOutbox, CatagentInbox });
