/** @type {CreateApiPart} CAT.agent.opfs. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/wrapper.js
const catagentFiles = (connection) => {
  /** @type {Promise<unknown>} */
  let sent = Promise.resolve();

  /**
   * Sends calls in the order in which they were made, even though reading a Blob is asynchronous.
   * @template {HostMethod} M
   * @param {M} method
   * @param {HostParams<M>} params
   * @param {string | Blob} [content]
   * @returns {Promise<HostResult<M>>}
   */
  const call = (method, params, content) =>
    new Promise((resolve, reject) => {
      sent = sent
        .then(async () => (content instanceof Blob ? content.arrayBuffer() : content))
        .then((payload) => resolve(connection.call(method, params, { lane: "opfs", payload })), reject);
    });

  /** @param {HostResult<"opfs.read" | "opfs.readAttachment">} file */
  const asBlob = ({ payload = [], ...about }) => ({
    ...about,
    data: new Blob(payload, { type: about.mimeType }),
  });

  /** @param {HostResult<"opfs.read">} file */
  const asText = ({ payload = [], path, size }) => ({
    path,
    size,
    content: CatagentInbox.text(payload, false),
  });

  const opfs = {
    /** @type {(path: string, content: unknown) => Promise<FromHost.WriteResult>} */
    async write(path, content) {
      if (typeof content === "string") return call("opfs.write", { path }, content);
      const blob = catagentBlobs.of(content);
      if (blob) return call("opfs.write", { path, binary: true }, blob);
      const message = "The `content` of a file must be a string, a Blob or bytes.";
      throw CatagentChannel.error("invalid_argument", message);
    },
    /** @type {(path: string, format?: string) => Promise<object>} */
    read: (path, format) =>
      call("opfs.read", { path }).then((file) => (format === "blob" ? asBlob(file) : asText(file))),
    list: (/** @type {string=} */ path) => call("opfs.list", { path: path ?? "" }),
    delete: (/** @type {string} */ path) => call("opfs.delete", { path }),
    readAttachment: (/** @type {string} */ id) => call("opfs.readAttachment", { id }).then(asBlob),
  };
  return { byGrant: { "CAT.agent.opfs": opfs } };
};
