/** One GM_xmlhttpRequest. */
class CatagentRequest {
  #details;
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
    const { data, responseType } = this.#details;
    const bytes =
      this.#details.binary && typeof data === "string" && Uint8Array.from(data, (c) => c.charCodeAt(0));
    const request = this.#request();
    const payload = new Response(/^(GET|HEAD)$/i.test(request.method) ? null : bytes || data);
    const sending = catagentHttp.send(link, "web.request", request, payload, this.#controller.signal);
    await null; // No callback runs before the script has its `abort`.
    this.#advance(1, responseType === "stream" ? "" : "onloadstart");

    const { status, statusText, url, headers, body } = await sending;
    const responseHeaders = headers.map(([name, value]) => `${name}: ${value}\r\n`).join("");
    Object.assign(this.#state, { status, statusText, finalUrl: url, responseHeaders });
    const header = (/** @type {string} */ wanted) => headers.find(([name]) => name === wanted)?.[1] ?? "";
    const [ours, theirs] = responseType === "stream" ? body.tee() : [body, null];
    this.#state.response = theirs;
    this.#advance(2, theirs ? "onloadstart" : "");
    const total = header("content-encoding") ? 0 : Number(header("content-length"));
    await this.#read(ours, this.#details.overrideMimeType || header("content-type"), total);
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

  /**
   * @param {Exchange["body"]} body
   * @param {string} type
   * @param {number} total
   */
  async #read(body, type, total) {
    const state = this.#state;
    const wanted = String(this.#details.responseType || "text").toLowerCase();
    const decoder =
      wanted === "blob" || wanted === "arraybuffer" ? undefined : CatagentRequest.#decoder(type);
    const pieces = [];
    Object.assign(state, { loaded: 0, total, lengthComputable: total > 0 });
    for await (const piece of body) {
      this.#controller.signal.throwIfAborted();
      if (decoder) state.responseText += decoder.decode(piece, { stream: true });
      else pieces.push(piece);
      if (wanted === "text") state.response = state.responseText;
      state.loaded += piece.length;
      this.#advance(3, "onprogress");
    }
    this.#controller.signal.throwIfAborted();
    state.responseText += decoder?.decode() ?? "";

    const mimeType = type.replace(/;.*/, "").trim();
    if (!decoder) {
      const blob = new Blob(pieces, { type: mimeType });
      state.response = wanted === "blob" ? blob : await blob.arrayBuffer();
    } else if (wanted === "document") {
      const kind = /[/+]xml$/.test(mimeType) ? "application/xml" : "text/html";
      state.response = state.responseXML = new DOMParser().parseFromString(state.responseText, kind);
    } else if (wanted === "json") {
      state.response = await new Response(state.responseText).json().catch(() => null);
    } else if (wanted !== "stream") state.response = state.responseText;
  }

  /** @param {string} type */
  static #decoder(type) {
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
