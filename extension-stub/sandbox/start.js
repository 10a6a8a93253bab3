// Runs the SkillScripts of one owner and skill. Their code can change anything here, so the host trusts none of it.

(() => {
  /**
   * @typedef {object} Job
   * @property {string} skill
   * @property {{name: string, file: string, grants: string[], seconds: number | null}} script
   * @property {string | null} code Like a library's, it is sent only until a run has succeeded.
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
  // biome-ignore lint/security/noGlobalEval: running strangers' code is what this frame is for
  const evaluate = eval;
  /** @type {Map<string, (globals: object) => (args: object) => Promise<unknown>>} */
  const compiled = new Map();
  const loaded = new Set();
  /** @type {Set<Link>} */
  const running = new Set();

  // A content security policy does not cover WebRTC.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"])
    Reflect.deleteProperty(globalThis, name);
  // Libraries use the global one. Any run of this sandbox has the same owner, and so the same consent.
  globalThis.fetch = (input, init) => relayedFetch([...running].at(-1), input, init);

  /** @type {(link: Link | undefined, input: RequestInfo | URL, init?: RequestInit) => Promise<Response>} */
  async function relayedFetch(link, input, init) {
    if (!link) throw new TypeError("There is no network here, except for a SkillScript while it runs.");
    const request = new Request(input, init);
    const { url, method, redirect, signal } = request;
    // A Request drops headers such as Referer, which a server may insist on.
    const headers = Object.fromEntries(new Headers(init?.headers ?? request.headers));
    const params = { url, method, headers, follow: redirect === "follow" };
    const unwanted = new AbortController();
    /** @type {PromiseWithResolvers<Head>} */
    const head = Promise.withResolvers();
    const receiver = { head: head.resolve, piece: (/** @type {Uint8Array} */ piece) => body.add(piece) };
    const sending = catagentHttp.send(
      link,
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

  /** @type {(job: Job, link: Link) => Promise<unknown>} */
  async function run({ skill, script, code, libraries, args, config }, link) {
    catagentLoops.allow(script.seconds);
    for (const [url, source] of libraries) {
      if (!loaded.has(url)) evaluate(`${source}\n//# sourceURL=${encodeURI(url)}`);
      loaded.add(url);
    }
    const parts = PARTS.map((make) => make(link, script));
    const globals = {
      ...catagentGlobals(parts, script.grants),
      args,
      CAT_CONFIG: Object.freeze(config),
      fetch: relayedFetch.bind(null, link),
    };
    if (!compiled.has(script.name)) {
      // The body starts on the first line, so that errors carry the author's own line numbers.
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
    if (origin !== "null") return; // This browser has not sandboxed us, so code would have the extension's rights.
    if (source !== parent || !port) return; // Other sandboxes can post here too.
    if (data === "ping") return port.postMessage("pong");

    const channel = new CatagentChannel(port.postMessage.bind(port), async (method, job, _signal, parent) => {
      if (method === "code.run") return { value: await catagentCalculate(job) };
      /** @type {Link} Its calls name the run, whose grants the host knows. */
      const link = {
        call: (method, params, options) => channel.call(method, params, { ...options, parent }),
      };
      running.add(link);
      return run(job, link).finally(() => running.delete(link));
    });
    port.onmessage = (event) => channel.receive(event.data);
  });
})();
