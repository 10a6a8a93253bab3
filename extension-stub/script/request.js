/** One GM_xmlhttpRequest. */
class CatagentRequest {
  #details;
  #wanted;
  #type = "";
  /** @type {Promise<void> | undefined} */
  #sending;
  /** @type {TextDecoder | undefined} */
  #decoder;
  /** @type {ReturnType<typeof catagentHttp.stream> | undefined} */
  #stream;
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #pieces = [];
  #controller = new AbortController();
  /** @type {Record<string, any>} What callbacks are given. */
  #state = {
    readyState: 0,
    status: 0,
    statusText: "",
    responseHeaders: "",
    responseText: "",
    response: null,
  };

  /** @param {Record<string, any>} details */
  constructor(details) {
    this.#details = details;
    this.#wanted = String(details.responseType || "text").toLowerCase();
    Object.assign(this.#state, { context: details.context, finalUrl: String(details.url) });
  }

  /** @param {Link} link */
  start(link) {
    this.#run(link)
      .then(
        () => this.#advance(4, "onload"),
        (error) => {
          const { message, errorCode, timedOut } = error;
          Object.assign(this.#state, { status: 0, error: message, errorCode });
          this.#advance(4, this.#controller.signal.aborted ? "onabort" : timedOut ? "ontimeout" : "onerror");
        },
      )
      .then(() => this.#tell("onloadend"));
    return { abort: () => this.#controller.abort() };
  }

  /** @param {Link} link */
  async #run(link) {
    const { data } = this.#details;
    // In Firefox a userscript's streams belong to the page's side, and cannot carry what was made on ours.
    if (this.#wanted === "stream" && !Object.is(globalThis, window)) {
      const message = 'Firefox has no `responseType: "stream"` in userscripts. Use `onprogress`.';
      throw CatagentChannel.error("unsupported_browser", message);
    }
    const bytes =
      this.#details.binary && typeof data === "string" && Uint8Array.from(data, (c) => c.charCodeAt(0));
    const request = this.#request();
    const payload = new Response(/^(GET|HEAD)$/i.test(request.method) ? null : bytes || data);
    await null; // No callback runs before the script has its `abort`.
    this.#advance(1, this.#wanted === "stream" ? "" : "onloadstart");
    const receiver = { head: this.#head.bind(this), piece: this.#piece.bind(this) };
    this.#sending = catagentHttp.send(
      link,
      "web.request",
      request,
      payload,
      this.#controller.signal,
      receiver,
    );
    await this.#sending;
    await this.#finish();
  }

  #request() {
    const { url, method, headers, cookie, user, password, anonymous, timeout, redirect } = this.#details;
    const given = Object.entries({
      cookie,
      ...(headers instanceof Headers ? Object.fromEntries(headers) : headers),
    });
    if (user)
      given.push([
        "authorization",
        `Basic ${new TextEncoder().encode(`${user}:${password ?? ""}`).toBase64()}`,
      ]);
    const set = given.filter(([, value]) => value !== undefined && value !== null);
    return {
      url: new URL(url ?? "invalid:", location.href).href,
      method: String(method || "GET"),
      headers: Object.fromEntries(set.map(([name, value]) => [name.toLowerCase(), String(value).trim()])),
      anonymous: !!anonymous,
      follow: redirect !== "manual",
      timeout: Number(timeout) || 0,
    };
  }

  /** @param {Head} head */
  #head({ status, statusText, url, headers }) {
    const header = (/** @type {string} */ wanted) => headers.find(([name]) => name === wanted)?.[1] ?? "";
    const responseHeaders = headers.map(([name, value]) => `${name}: ${value}\r\n`).join("");
    const total = header("content-encoding") ? 0 : Number(header("content-length"));
    const progress = { loaded: 0, total, lengthComputable: total > 0 };
    Object.assign(this.#state, { status, statusText, finalUrl: url, responseHeaders }, progress);
    this.#type = this.#details.overrideMimeType || header("content-type");
    if (this.#wanted === "stream") {
      this.#stream = catagentHttp.stream(
        Promise.resolve().then(() => this.#sending),
        () => this.#controller.abort(),
      );
      this.#state.response = this.#stream.readable;
    } else if (this.#wanted !== "blob" && this.#wanted !== "arraybuffer") {
      this.#decoder = CatagentRequest.#decoderFor(this.#type);
    }
    this.#advance(2, this.#stream ? "onloadstart" : "");
  }

  /** @param {Uint8Array<ArrayBuffer>} piece */
  #piece(piece) {
    const state = this.#state;
    state.loaded += piece.length;
    if (this.#stream) this.#stream.add(piece);
    else if (this.#decoder) state.responseText += this.#decoder.decode(piece, { stream: true });
    else this.#pieces.push(piece);
    if (this.#wanted === "text") state.response = state.responseText;
    this.#advance(3, "onprogress");
  }

  async #finish() {
    const [state, wanted, decoder, type, pieces] = [
      this.#state,
      this.#wanted,
      this.#decoder,
      this.#type,
      this.#pieces,
    ];
    if (this.#stream) return;
    state.responseText += decoder?.decode() ?? "";
    const mimeType = type.replace(/;.*/, "").trim();
    if (!decoder) {
      const blob = new Blob(pieces, { type: mimeType });
      state.response = wanted === "blob" ? blob : await blob.arrayBuffer();
    } else if (wanted === "document") {
      const kind = /[/+]xml$/.test(mimeType) ? "application/xml" : "text/html";
      state.response = state.responseXML = new DOMParser().parseFromString(state.responseText, kind);
    } else if (wanted === "json") {
      state.response = await Promise.try(JSON.parse, state.responseText).catch(() => null);
    } else state.response = state.responseText;
  }

  /** @param {string} type */
  static #decoderFor(type) {
    try {
      return new TextDecoder(/charset="?([\w:-]+)/i.exec(type)?.[1]);
    } catch {
      return new TextDecoder(); // As browsers treat a charset that they do not know.
    }
  }

  /**
   * @param {number} readyState
   * @param {string} callback
   */
  #advance(readyState, callback) {
    this.#state.readyState = readyState;
    this.#tell("onreadystatechange");
    this.#tell(callback);
  }

  /** @param {string} callback */
  #tell(callback) {
    if (this.#details[callback]) catagentCalls.back(this.#details[callback], { ...this.#state });
  }
}

/** @type {MakePart} */
// biome-ignore lint/correctness/noUnusedVariables: named in background/runtime.js
const catagentRequests = (link) => {
  const start = (/** @type {object} */ details) => new CatagentRequest({ ...details }).start(link);
  return {
    offers: { GM_xmlhttpRequest: start },
    promised: { GM_xmlhttpRequest: (details) => catagentCalls.promised(start, details) },
  };
};
