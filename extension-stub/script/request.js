/** One GM_xmlhttpRequest. */
class CatagentRequest {
  #details;
  #responseType;
  #type = "";
  /** @type {Promise<void> | undefined} */
  #sending;
  /** @type {TextDecoder | undefined} */
  #decoder;
  /** @type {ReturnType<typeof catagentHttp.stream> | undefined} */
  #stream;
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #chunks = [];
  #controller = new AbortController();
  /** @type {Record<string, any>} The response object that callbacks receive a copy of. */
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
    this.#responseType = String(details.responseType || "text").toLowerCase();
    Object.assign(this.#state, { context: details.context, finalUrl: String(details.url) });
  }

  /** @param {Connection} connection */
  start(connection) {
    this.#run(connection)
      .then(
        () => this.#advance(4, "onload"),
        (error) => {
          const { message, errorCode, timedOut } = error;
          Object.assign(this.#state, { status: 0, error: message, errorCode });
          this.#advance(4, this.#controller.signal.aborted ? "onabort" : timedOut ? "ontimeout" : "onerror");
        },
      )
      .then(() => this.#notify("onloadend"));
    return { abort: () => this.#controller.abort() };
  }

  /** @param {Connection} connection */
  async #run(connection) {
    const { data } = this.#details;
    // In Firefox a userscript's streams belong to the page's realm, and reject data from the script's realm.
    if (this.#responseType === "stream" && !Object.is(globalThis, window)) {
      const message = 'Firefox has no `responseType: "stream"` in userscripts. Use `onprogress`.';
      throw CatagentChannel.error("unsupported_browser", message);
    }
    const bytes =
      this.#details.binary && typeof data === "string" && Uint8Array.from(data, (c) => c.charCodeAt(0));
    const request = this.#request();
    const payload = new Response(/^(GET|HEAD)$/i.test(request.method) ? null : bytes || data);
    await null; // Let `start` return the `abort` function before any callback runs.
    this.#advance(1, this.#responseType === "stream" ? "" : "onloadstart");
    const receiver = { head: this.#head.bind(this), chunk: this.#chunk.bind(this) };
    this.#sending = catagentHttp.send(
      connection,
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

  /** @param {FromHost.ResponseHead} head */
  #head({ status, statusText, url, headers }) {
    const header = (/** @type {string} */ responseType) =>
      headers.find(([name]) => name === responseType)?.[1] ?? "";
    const responseHeaders = headers.map(([name, value]) => `${name}: ${value}\r\n`).join("");
    const total = header("content-encoding") ? 0 : Number(header("content-length"));
    const progress = { loaded: 0, total, lengthComputable: total > 0 };
    Object.assign(this.#state, { status, statusText, finalUrl: url, responseHeaders }, progress);
    this.#type = this.#details.overrideMimeType || header("content-type");
    if (this.#responseType === "stream") {
      this.#stream = catagentHttp.stream(
        Promise.resolve().then(() => this.#sending),
        () => this.#controller.abort(),
      );
      this.#state.response = this.#stream.readable;
    } else if (this.#responseType !== "blob" && this.#responseType !== "arraybuffer") {
      this.#decoder = CatagentRequest.#decoderFor(this.#type);
    }
    this.#advance(2, this.#stream ? "onloadstart" : "");
  }

  /** @param {Uint8Array<ArrayBuffer>} chunk */
  #chunk(chunk) {
    const state = this.#state;
    state.loaded += chunk.length;
    if (this.#stream) this.#stream.add(chunk);
    else if (this.#decoder) state.responseText += this.#decoder.decode(chunk, { stream: true });
    else this.#chunks.push(chunk);
    if (this.#responseType === "text") state.response = state.responseText;
    this.#advance(3, "onprogress");
  }

  async #finish() {
    const [state, responseType, decoder, type, chunks] = [
      this.#state,
      this.#responseType,
      this.#decoder,
      this.#type,
      this.#chunks,
    ];
    if (this.#stream) return;
    state.responseText += decoder?.decode() ?? "";
    const mimeType = type.replace(/;.*/, "").trim();
    if (!decoder) {
      const blob = new Blob(chunks, { type: mimeType });
      state.response = responseType === "blob" ? blob : await blob.arrayBuffer();
    } else if (responseType === "document") {
      const kind = /[/+]xml$/.test(mimeType) ? "application/xml" : "text/html";
      state.response = state.responseXML = new DOMParser().parseFromString(state.responseText, kind);
    } else if (responseType === "json") {
      state.response = await Promise.try(JSON.parse, state.responseText).catch(() => null);
    } else state.response = state.responseText;
  }

  /** @param {string} type */
  static #decoderFor(type) {
    try {
      return new TextDecoder(/charset="?([\w:-]+)/i.exec(type)?.[1]);
    } catch {
      return new TextDecoder(); // Fall back to UTF-8 for an unknown charset, as browsers do.
    }
  }

  /**
   * @param {number} readyState
   * @param {string} callback
   */
  #advance(readyState, callback) {
    this.#state.readyState = readyState;
    this.#notify("onreadystatechange");
    this.#notify(callback);
  }

  /** @param {string} callback */
  #notify(callback) {
    if (this.#details[callback]) catagentCalls.invoke(this.#details[callback], { ...this.#state });
  }
}

/** @type {CreateApiPart} */
// biome-ignore lint/correctness/noUnusedVariables: named in background/wrapper.js
const catagentRequests = (connection) => {
  const start = (/** @type {object} */ details) => new CatagentRequest({ ...details }).start(connection);
  return {
    byGrant: { GM_xmlhttpRequest: start },
    asyncVersions: { GM_xmlhttpRequest: (details) => catagentCalls.toPromise(start, details) },
  };
};
