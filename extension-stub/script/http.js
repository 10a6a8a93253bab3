/** @typedef {{head(head: FromHost.ResponseHead): void, chunk(chunk: Uint8Array<ArrayBuffer>): void}} Receiver */

/** Sends HTTP requests through the host. */
// biome-ignore lint/correctness/noUnusedVariables: used by request.js and sandbox/start.js
const catagentHttp = {
  local: fetch.bind(globalThis),

  /**
   * Resolves once the whole response has been passed to the receiver.
   * @param {Connection} connection
   * @param {"web.request" | "web.fetch"} method
   * @param {ToHost.RequestParams} request
   * @param {Response | Request} payload Provides the request body and its content type.
   * @param {AbortSignal} signal
   * @param {Receiver} receiver
   */
  async send(connection, method, request, payload, signal, receiver) {
    if (/^(blob|data):/.test(request.url)) {
      const answer = await catagentHttp.local(request.url, { signal });
      const { status, statusText, url } = answer;
      receiver.head({
        status,
        statusText,
        url,
        headers: [["content-type", answer.headers.get("content-type") ?? ""]],
      });
      return receiver.chunk(new Uint8Array(await answer.arrayBuffer()));
    }
    const type = payload.headers.get("content-type");
    const ours = { "user-agent": navigator.userAgent, "accept-language": navigator.languages.join(",") };
    const params = {
      ...request,
      headers: { ...ours, ...(type && { "content-type": type }), ...request.headers },
    };
    const body = await payload.arrayBuffer();
    /** @param {HostEvent<"web.request">} event */
    const onEvent = (event) => {
      if (!("status" in event)) {
        for (const chunk of event.payload ?? []) if (!signal.aborted) receiver.chunk(chunk);
      } else if (!signal.aborted) receiver.head(event);
    };
    signal.throwIfAborted();
    await connection
      .call(method, params, { onEvent, signal, payload: body })
      .finally(() => signal.throwIfAborted());
  },

  /**
   * Returns a readable stream, and a function that adds a chunk to it.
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
      add: (/** @type {Uint8Array} */ chunk) => void writer.write(chunk).catch(onUnwanted),
    };
  },
};
