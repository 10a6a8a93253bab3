/**
 * What `@grant CAT.agent.NAME` gives, by name.
 * @type {Record<string, (link: CatagentLink) => object>}
 */
// biome-ignore lint/correctness/noUnusedVariables: used by start.js
const catagentNamespaces = {
  conversation: (link) => CatagentConversation.namespace(link),

  model: (link) => ({
    list: () => link.call("model.list", {}),
    get: (/** @type {unknown} */ id) => link.call("model.get", { id: id ?? "" }),
    getDefault: () => link.call("model.getDefault", {}),
    getSummary: () => link.call("model.getSummary", {}),
  }),

  opfs(link) {
    /** @type {Promise<unknown>} */
    let sent = Promise.resolve();
    /**
     * Calls reach the host in the order they were made, though reading a Blob takes a while.
     * @param {string} method
     * @param {() => object | Promise<object>} params
     */
    const call = (method, params) =>
      new Promise((resolve, reject) => {
        sent = sent
          .then(params)
          .then((ready) => resolve(link.call(`opfs.${method}`, ready, { lane: "opfs" })), reject);
      });
    return {
      /** @type {(path: unknown, content: unknown) => Promise<unknown>} */
      write: (path, content) =>
        call("write", async () => ({ path, content: await catagentBlobs.encode(content) })),
      /** @type {(path: unknown, format: unknown) => Promise<unknown>} */
      read: (path, format) => call("read", () => ({ path, format })).then(catagentBlobs.decode),
      list: (/** @type {unknown} */ path) => call("list", () => ({ path: path ?? "" })),
      delete: (/** @type {unknown} */ path) => call("delete", () => ({ path })),
      readAttachment: (/** @type {unknown} */ id) =>
        call("readAttachment", () => ({ id })).then(catagentBlobs.decode),
    };
  },
};
