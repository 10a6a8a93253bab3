/** @type {MakePart} What `@grant CAT.agent.NAME` gives. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/runtime.js
const catagentNamespaces = (link) => ({
  offers: {
    "CAT.agent.conversation": CatagentConversation.namespace(link),
    "CAT.agent.opfs": catagentFiles(link),

    "CAT.agent.model": {
      list: () => link.call("model.list", {}),
      get: (/** @type {unknown} */ id) => link.call("model.get", { id: id ?? "" }),
      getDefault: () => link.call("model.getDefault", {}),
      getSummary: () => link.call("model.getSummary", {}),
    },

    "CAT.agent.skills": {
      list: () => link.call("skills.list", {}),
      get: (/** @type {unknown} */ name) => link.call("skills.get", { name }),
      /** @type {(skillMd: unknown, scripts: unknown, references: unknown) => Promise<unknown>} */
      install: (skillMd, scripts, references) =>
        link.call("skills.install", { skillMd, scripts, references }),
      remove: (/** @type {unknown} */ name) => link.call("skills.remove", { name }),
      /** @type {(skillName: unknown, scriptName: unknown, params: unknown) => Promise<unknown>} */
      call: (skillName, scriptName, params) =>
        link.call("skills.call", { skillName, scriptName, params }).then(catagentBlobs.unpack),
    },
  },
});

/** @param {Link} link */
function catagentFiles(link) {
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
}
