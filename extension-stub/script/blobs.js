/** Converts binary data for sending to the host. Inside JSON it is sent as a data URL. */
// biome-ignore lint/correctness/noUnusedVariables: used by the parts
const catagentBlobs = {
  /**
   * Returns binary data as a Blob, or undefined if the value is not binary.
   * @param {unknown} value
   */
  of(value) {
    if (!(value instanceof Blob || value instanceof ArrayBuffer || ArrayBuffer.isView(value)))
      return undefined;
    const blob = value instanceof Blob ? value : new Blob([/** @type {BlobPart} */ (value)]);
    if (blob.size > CatagentChannel.MAX_CHARACTERS)
      throw CatagentChannel.error("invalid_argument", "The data is over the limit of 128 MiB.");
    return blob;
  },

  /**
   * Returns binary data as a data URL. Any other value is returned unchanged, for the host to validate.
   * @param {unknown} value
   */
  async encode(value) {
    const blob = catagentBlobs.of(value);
    if (!blob) return value;
    const type = /^[\w.+-]+\/[\w.+-]+/.exec(blob.type)?.[0] ?? "";
    return `data:${type};base64,${new Uint8Array(await blob.arrayBuffer()).toBase64()}`;
  },

  /**
   * Prepares the result of a tool or SkillScript for sending. `blobs` has the indexes of the attachments that
   * were binary, so that `unpack` can restore them.
   * @param {any} value
   */
  async pack(value) {
    if (typeof value?.content !== "string" || !Array.isArray(value.attachments)) return { value };
    /** @type {number[]} */
    const blobs = [];
    /** @type {(entry: any, index: number) => Promise<unknown>} */
    const encode = async (entry, index) => {
      const data = await catagentBlobs.encode(entry?.data);
      if (data === entry?.data) return entry;
      blobs.push(index);
      return { ...entry, data };
    };
    const attachments = await Promise.all(value.attachments.map(encode));
    return { value: { ...value, attachments }, enclosed: true, blobs };
  },

  /** @param {{value?: any, blobs?: number[]}} packed */
  unpack({ value, blobs = [] }) {
    for (const index of blobs) {
      const [type, data] = value.attachments[index].data.slice("data:".length).split(";base64,");
      value.attachments[index].data = new Blob([Uint8Array.fromBase64(data)], { type });
    }
    return value;
  },
};
