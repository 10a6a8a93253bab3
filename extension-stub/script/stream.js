/**
 * @typedef {{type: string} & Record<string, any>} Chunk
 * @typedef {{id: string, name: string, arguments: string, status: string, result?: string, attachments?: object[]}} ToolCall
 */

/** Turns a turn's events into the chunks of `chatStream`, and keeps them until they are read. */
// biome-ignore lint/correctness/noUnusedVariables: used by conversation.js
class CatagentStream {
  /** @type {Chunk[]} */
  #unread = [];
  /** @type {ToolCall[]} The host sends only what a call grew by, so its snapshots are built here. */
  #calls = [];
  #wake = () => {};
  #ended = false;

  /** @param {Chunk} event */
  add(event) {
    const { type, index, content } = event;
    if (type === "thinking_delta") {
      this.#push({ type, thinking: content, content });
    } else if (type === "tool_delta") {
      const sofar = this.#calls[index]?.arguments ?? "";
      this.#update(index, { id: event.id, name: event.name, arguments: sofar + content, status: "pending" });
    } else if (type === "tool_update") {
      const call = { .../** @type {ToolCall} */ (this.#calls[index]), status: event.status };
      if ("result" in event) call.result = event.result;
      if (event.attachments) call.attachments = event.attachments;
      this.#update(index, call);
      if ("result" in event) this.#push({ type: "tool_call_complete", toolCall: { ...call } });
    } else {
      if (type === "new_message") this.#calls = [];
      if (type === "sync") this.#calls = [...(event.streamingMessage?.toolCalls ?? [])];
      this.#push(event);
    }
  }

  /** @param {Chunk | null} last */
  end(last) {
    if (last) this.#push(last);
    this.#ended = true;
    this.#wake();
  }

  /**
   * @param {() => Promise<unknown>} [cancel] Called if the reader leaves before the end.
   * @returns {AsyncGenerator<Chunk>}
   */
  async *read(cancel) {
    try {
      while (this.#unread.length || !this.#ended) {
        if (!this.#unread.length) {
          await new Promise((resolve) => {
            this.#wake = () => resolve(undefined);
          });
        }
        for (const chunk of this.#unread.splice(0)) yield chunk;
      }
    } finally {
      const left = !this.#ended;
      this.#ended = true;
      if (left) await cancel?.();
    }
  }

  /**
   * @param {number} index
   * @param {ToolCall} call
   */
  #update(index, call) {
    this.#calls[index] = call;
    this.#push({ type: "tool_call", toolCall: { ...call } });
  }

  /** @param {Chunk} chunk */
  #push(chunk) {
    if (!this.#ended) this.#unread.push(chunk);
    this.#wake();
  }
}
