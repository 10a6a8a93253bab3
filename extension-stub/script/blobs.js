/** Blobs cross to the host as data URLs, and come back as base64. */
// biome-ignore lint/correctness/noUnusedVariables: used by the parts
const catagentBlobs = {
  /**
   * Binary data as a data URL. Anything else is left for the host to judge.
   * @param {unknown} value
   */
  async encode(value) {
    if (!(value instanceof Blob || value instanceof ArrayBuffer || ArrayBuffer.isView(value))) return value;
    const blob = value instanceof Blob ? value : new Blob([/** @type {BlobPart} */ (value)]);
    if (blob.size > CatagentChannel.MAX_CHARACTERS)
      throw CatagentChannel.error({ errorCode: "invalid_argument", message: "The data is over the limit." });
    const type = /^[\w.+-]+\/[\w.+-]+/.exec(blob.type)?.[0] ?? "";
    return `data:${type};base64,${await catagentBlobs.base64(blob)}`;
  },

  /** @param {{arrayBuffer(): Promise<ArrayBuffer>}} holder */
  async base64(holder) {
    return new Uint8Array(await holder.arrayBuffer()).toBase64();
  },

  /** @param {{data?: string, mimeType?: string}} file */
  decode(file) {
    if (file.data === undefined) return file;
    return { ...file, data: new Blob([Uint8Array.fromBase64(file.data)], { type: file.mimeType }) };
  },

  /**
   * What a tool or SkillScript returned, ready to send. `blobs` lists the attachments that were binary.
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
      const [mimeType, data] = value.attachments[index].data.slice("data:".length).split(";base64,");
      value.attachments[index].data = catagentBlobs.decode({ data, mimeType }).data;
    }
    return value;
  },
};
