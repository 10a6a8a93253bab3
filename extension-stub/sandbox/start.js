// Runs the SkillScripts of one skill for one owner. Their code can change anything in this frame, so the host
// trusts nothing that comes from here.

(() => {
  /**
   * @typedef {object} Job
   * @property {string} skill
   * @property {{name: string, file: string, grants: string[], seconds: number | null}} script
   * @property {string | null} code Null once a run has succeeded, because it is cached. The same goes for
   *   libraries.
   * @property {[string, string | null][]} libraries
   * @property {object} args
   * @property {object} config
   */

  const PARTS = [
    catagentNamespaces,
    catagentFiles,
    catagentDom,
    catagentTasks,
    catagentValues,
    catagentRequests,
    catagentDesktop,
    catagentPage,
  ];
  // biome-ignore lint/security/noGlobalEval: this frame exists to run untrusted code
  const evaluate = eval;
  /** @type {Map<string, (globals: object) => (args: object) => Promise<unknown>>} */
  const compiled = new Map();
  const loaded = new Set();
  /** @type {Set<Connection>} */
  const running = new Set();

  // A content security policy does not cover WebRTC.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"])
    Reflect.deleteProperty(globalThis, name);
  // Libraries call the global `fetch`. All runs in this sandbox have the same owner and so the same
  // permissions, which means that any of them can send the request.
  globalThis.fetch = (input, init) => relayedFetch([...running].at(-1), input, init);

  /** @type {(connection: Connection | undefined, input: RequestInfo | URL, init?: RequestInit) => Promise<Response>} */
  async function relayedFetch(connection, input, init) {
    if (!connection)
      throw new TypeError("The network is only available to a SkillScript while it is running.");
    const request = new Request(input, init);
    const { url, method, redirect, signal } = request;
    // A Request drops forbidden headers such as Referer, which some servers require, so read them from
    // `init`.
    const headers = Object.fromEntries(new Headers(init?.headers ?? request.headers));
    const params = { url, method, headers, follow: redirect === "follow" };
    const unwanted = new AbortController();
    /** @type {PromiseWithResolvers<FromHost.ResponseHead>} */
    const head = Promise.withResolvers();
    const receiver = { head: head.resolve, chunk: (/** @type {Uint8Array} */ chunk) => body.add(chunk) };
    const sending = catagentHttp.send(
      connection,
      "web.fetch",
      params,
      request,
      AbortSignal.any([signal, unwanted.signal]),
      receiver,
    );
    const body = catagentHttp.stream(sending, () => unwanted.abort());
    sending.catch(head.reject);
    const answer = await head.promise;
    const response = new Response([204, 205, 304].includes(answer.status) ? null : body.readable, answer);
    return Object.defineProperties(response, {
      url: { value: answer.url },
      redirected: { value: answer.url !== url.replace(/#.*/, "") },
    });
  }

  /** @type {(job: Job, connection: Connection) => Promise<unknown>} */
  async function run({ skill, script, code, libraries, args, config }, connection) {
    catagentLoops.allow(script.seconds);
    for (const [url, source] of libraries) {
      if (!loaded.has(url)) evaluate(`${source}\n//# sourceURL=${encodeURI(url)}`);
      loaded.add(url);
    }
    const parts = PARTS.map((make) => make(connection, script));
    const globals = {
      ...catagentGlobals(parts, script.grants),
      args,
      CAT_CONFIG: Object.freeze(config),
      fetch: relayedFetch.bind(null, connection),
    };
    if (!compiled.has(script.name)) {
      // The code starts on the first line, so that line numbers in errors match the author's file.
      const label = `catagent/${encodeURIComponent(skill)}/${encodeURIComponent(script.file)}`;
      const body = `({${Object.keys(globals)}}) => async function () {${code}\n}\n//# sourceURL=${label}`;
      compiled.set(script.name, evaluate(body));
    }
    await Promise.all(parts.map(({ ready }) => ready));
    try {
      return await catagentBlobs.pack(await compiled.get(script.name)?.(globals)(args));
    } finally {
      await Promise.all(parts.map(({ settled }) => settled?.()));
    }
  }

  addEventListener("message", ({ source, data, ports: [port] }) => {
    // If the browser has not sandboxed this frame, code would run with the extension's privileges.
    if (origin !== "null") return;
    if (source !== parent || !port) return; // Ignore messages from other sandboxes.
    if (data === "ping") return port.postMessage("pong");

    const channel = new CatagentChannel(port.postMessage.bind(port), async (method, job, _signal, parent) => {
      if (method === "code.run") return { value: await catagentRunInWorker(job) };
      /** @type {Connection} Each call has this run as its parent, which tells the host which grants apply. */
      const connection = {
        call: (method, params, options) => channel.call(method, params, { ...options, parent }),
      };
      running.add(connection);
      return run(job, connection).finally(() => running.delete(connection));
    });
    port.onmessage = (event) => channel.receive(event.data);
  });
})();
