/**
 * @typedef {{status: number, statusText: string, headers: [string, string][], url: string}} Head
 * @typedef {Head & {body: ReadableStream<Uint8Array<ArrayBuffer>>}} Exchange
 */

/** Requests that the host sends. */
// biome-ignore lint/correctness/noUnusedVariables: used by request.js and sandbox/start.js
const catagentHttp = {
  local: fetch.bind(globalThis),

  /**
   * Resolves at the response's head.
   * @param {Link} link
   * @param {string} method
   * @param {{url: string, headers: Record<string, string>} & Record<string, unknown>} request
   * @param {Response | Request} payload Holds the body and its type.
   * @param {AbortSignal} signal
   * @returns {Promise<Exchange>}
   */
  async send(link, method, request, payload, signal) {
    if (/^(blob|data):/.test(request.url)) {
      const { status, statusText, headers, url, body } = await catagentHttp.local(request.url, { signal });
      return { status, statusText, headers: [...headers], url, body: body ?? new Blob().stream() };
    }
    const type = payload.headers.get("content-type");
    const ours = { "user-agent": navigator.userAgent, "accept-language": navigator.languages.join(",") };
    const params = {
      ...request,
      headers: { ...ours, ...(type && { "content-type": type }), ...request.headers },
      body: new Uint8Array(await payload.arrayBuffer()).toBase64(),
    };
    signal.throwIfAborted();

    const unwanted = new AbortController();
    /** @type {PromiseWithResolvers<Head>} */
    const head = Promise.withResolvers();
    const body = new ReadableStream({
      start(pieces) {
        /** @param {Head | string} event */
        const onEvent = (event) => {
          if (typeof event !== "string") head.resolve(event);
          else if (!unwanted.signal.aborted) pieces.enqueue(Uint8Array.fromBase64(event));
        };
        link
          .call(method, params, { onEvent, signal: AbortSignal.any([signal, unwanted.signal]) })
          .then(() => pieces.close())
          .catch((error) => {
            head.reject(signal.reason ?? error);
            pieces.error(signal.reason ?? error);
          });
      },
      cancel: () => unwanted.abort(),
    });
    return { ...(await head.promise), body };
  },
};
