/**
 * @typedef {{status: number, statusText: string, headers: [string, string][], url: string}} Head
 * @typedef {{head(head: Head): void, piece(piece: Uint8Array<ArrayBuffer>): void}} Receiver
 */

/** Requests that the host sends. */
// biome-ignore lint/correctness/noUnusedVariables: used by request.js and sandbox/start.js
const catagentHttp = {
  local: fetch.bind(globalThis),

  /**
   * Resolves once the receiver has had the whole response.
   * @param {Link} link
   * @param {string} method
   * @param {{url: string, headers: Record<string, string>} & Record<string, unknown>} request
   * @param {Response | Request} payload Holds the body and its type.
   * @param {AbortSignal} signal
   * @param {Receiver} receiver
   */
  async send(link, method, request, payload, signal, receiver) {
    if (/^(blob|data):/.test(request.url)) {
      const answer = await catagentHttp.local(request.url, { signal });
      const { status, statusText, url } = answer;
      receiver.head({
        status,
        statusText,
        url,
        headers: [["content-type", answer.headers.get("content-type") ?? ""]],
      });
      return receiver.piece(new Uint8Array(await answer.arrayBuffer()));
    }
    const type = payload.headers.get("content-type");
    const ours = { "user-agent": navigator.userAgent, "accept-language": navigator.languages.join(",") };
    const params = {
      ...request,
      headers: { ...ours, ...(type && { "content-type": type }), ...request.headers },
    };
    const body = await payload.arrayBuffer();
    /** @param {Head & Partial<Whole>} event */
    const onEvent = (event) => {
      if (event.status && !signal.aborted) receiver.head(event);
      for (const piece of event.payload ?? []) if (!signal.aborted) receiver.piece(piece);
    };
    signal.throwIfAborted();
    await link
      .call(method, params, { onEvent, signal, payload: body })
      .finally(() => signal.throwIfAborted());
  },

  /**
   * A stream of the pieces that are added.
   * @param {Promise<unknown>} ended
   * @param {() => void} onUnwanted
   */
  stream(ended, onUnwanted) {
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    ended
      .then(
        () => writer.close(),
        (error) => writer.abort(error),
      )
      .catch(() => {});
    return {
      readable,
      add: (/** @type {Uint8Array} */ piece) => void writer.write(piece).catch(onUnwanted),
    };
  },
};
