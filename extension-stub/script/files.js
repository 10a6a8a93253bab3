/** @type {MakePart} CAT.agent.opfs. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/runtime.js
const catagentFiles = (link) => {
  /** @type {Promise<unknown>} */
  let sent = Promise.resolve();

  /**
   * Calls reach the host in the order they were made, though reading a Blob takes a while.
   * @param {string} method
   * @param {object} params
   * @param {string | Blob} [content]
   * @returns {Promise<any>}
   */
  const call = (method, params, content) =>
    new Promise((resolve, reject) => {
      sent = sent
        .then(/** @returns {any} */ () => (content instanceof Blob ? content.arrayBuffer() : content))
        .then((payload) => resolve(link.call(`opfs.${method}`, params, { lane: "opfs", payload })), reject);
    });

  /** @param {{payload?: Whole["payload"], mimeType: string}} file */
  const asBlob = ({ payload = [], ...about }) => ({
    ...about,
    data: new Blob(payload, { type: about.mimeType }),
  });

  /** @param {{payload?: Whole["payload"], path: string, size: number}} file */
  const asText = ({ payload = [], path, size }) => ({
    path,
    size,
    content: CatagentInbox.text(payload, false),
  });

  const opfs = {
    /** @type {(path: unknown, content: unknown) => Promise<unknown>} */
    async write(path, content) {
      if (typeof content === "string") return call("write", { path }, content);
      const blob = catagentBlobs.of(content);
      if (blob) return call("write", { path, binary: true }, blob);
      const message = "The `content` of a file must be a string, a Blob or bytes.";
      throw CatagentChannel.error("invalid_argument", message);
    },
    /** @type {(path: unknown, format: unknown) => Promise<unknown>} */
    read: (path, format) =>
      call("read", { path }).then((file) => (format === "blob" ? asBlob(file) : asText(file))),
    list: (/** @type {unknown} */ path) => call("list", { path: path ?? "" }),
    delete: (/** @type {unknown} */ path) => call("delete", { path }),
    readAttachment: (/** @type {unknown} */ id) => call("readAttachment", { id }).then(asBlob),
  };
  return { offers: { "CAT.agent.opfs": opfs } };
};
