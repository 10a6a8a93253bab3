/** Binary data on its way to the host. Inside JSON it is a data URL. */
// biome-ignore lint/correctness/noUnusedVariables: used by the parts
const catagentBlobs = {
  /**
   * Binary data as a Blob, and anything else as nothing.
   * @param {unknown} value
   */
  of(value) {
    if (!(value instanceof Blob || value instanceof ArrayBuffer || ArrayBuffer.isView(value)))
      return undefined;
    const blob = value instanceof Blob ? value : new Blob([/** @type {BlobPart} */ (value)]);
    if (blob.size > CatagentChannel.MAX_CHARACTERS)
      throw CatagentChannel.error("invalid_argument", "The data is over the limit.");
    return blob;
  },

  /**
   * Binary data as a data URL. Anything else is left for the host to judge.
   * @param {unknown} value
   */
  async encode(value) {
    const blob = catagentBlobs.of(value);
    if (!blob) return value;
    const type = /^[\w.+-]+\/[\w.+-]+/.exec(blob.type)?.[0] ?? "";
    return `data:${type};base64,${new Uint8Array(await blob.arrayBuffer()).toBase64()}`;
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
      const [type, data] = value.attachments[index].data.slice("data:".length).split(";base64,");
      value.attachments[index].data = new Blob([Uint8Array.fromBase64(data)], { type });
    }
    return value;
  },
};
