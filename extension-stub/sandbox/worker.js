// Runs the code that a model gives to execute_script.
//
// The code runs in a worker because a worker has no DOM. With a DOM it could add <link rel="preconnect">, which no
// content security policy blocks, and send what the model has read to any server as part of a host name.

// biome-ignore lint/correctness/noUnusedVariables: used by start.js
const catagentRunInWorker = (() => {
  /** The worker's whole program. It is sent as text, so it cannot refer to anything else in this file. */
  function serve() {
    // The content security policy blocks requests anyway, but its error would not tell the model why.
    globalThis.fetch = () =>
      Promise.reject(new TypeError("There is no network in the sandbox. Use web_fetch."));
    addEventListener("message", async ({ data: code, ports: [reply] }) => {
      try {
        const value = await new /** @type {any} */ ((async () => {}).constructor)(code)();
        reply?.postMessage({ json: JSON.stringify(value) });
      } catch (error) {
        reply?.postMessage({ error: error instanceof Error ? error.message : String(error) });
      }
    });
  }

  /** @type {Worker | undefined} */
  let worker;

  /** @param {string} code The body of an async function. */
  return async (code) => {
    worker ??= new Worker(URL.createObjectURL(new Blob([`(${serve})()`], { type: "text/javascript" })));
    const { port1, port2 } = new MessageChannel();
    worker.postMessage(code, [port2]);
    const { json, error } = await new Promise((resolve) => {
      port1.onmessage = ({ data }) => resolve(data);
    });
    if (error !== undefined) throw new Error(error);
    return JSON.parse(json ?? "null");
  };
})();
