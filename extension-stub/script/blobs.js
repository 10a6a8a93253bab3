/** Blobs cross to the host as data URLs, and come back as base64. */
// biome-ignore lint/correctness/noUnusedVariables: used by namespaces.js and conversation.js
const catagentBlobs = {
  /**
   * Binary data as a data URL. Anything else is left for the host to judge.
   * @param {unknown} value
   */
  async encode(value) {
    if (!(value instanceof Blob || value instanceof ArrayBuffer || ArrayBuffer.isView(value))) return value;
    const blob = value instanceof Blob ? value : new Blob([/** @type {BlobPart} */ (value)]);
    if (blob.size > CatagentChannel.MAX_CHARACTERS)
      throw catagentOptions.invalid("The data is over the limit.");
    const type = /^[\w.+-]+\/[\w.+-]+/.exec(blob.type)?.[0] ?? "";
    return `data:${type};base64,${new Uint8Array(await blob.arrayBuffer()).toBase64()}`;
  },

  /** @param {{data?: string, mimeType?: string}} file */
  decode(file) {
    if (file.data === undefined) return file;
    return { ...file, data: new Blob([Uint8Array.fromBase64(file.data)], { type: file.mimeType }) };
  },
};
