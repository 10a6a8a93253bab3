/** @typedef {{type: string} & Record<string, unknown>} Chunk */

/** Turns the host's events into the chunks of `chatStream`, and buffers them until the script reads them. */
// biome-ignore lint/correctness/noUnusedVariables: used by conversation.js
class CatagentStream {
  /** @type {Chunk[]} */
  #unread = [];
  /**
   * The host sends only the changes to a tool call, so the whole call is built here.
   * @type {FromHost.ToolCall[]}
   */
  #calls = [];
  #wake = () => {};
  #ended = false;

  /** @param {HostEvent<"conversation.chat">[number]} event */
  add(event) {
    if (event.type === "thinking_delta") {
      this.#push({ type: event.type, thinking: event.content, content: event.content });
    } else if (event.type === "tool_delta") {
      const { index, id, name, content } = event;
      const earlier = this.#calls[index]?.arguments ?? "";
      this.#update(index, { id, name, arguments: earlier + content, status: "pending" });
    } else if (event.type === "tool_update") {
      const call = { .../** @type {FromHost.ToolCall} */ (this.#calls[event.index]), status: event.status };
      if ("result" in event) call.result = event.result;
      if (event.attachments) call.attachments = event.attachments;
      this.#update(event.index, call);
      if ("result" in event) this.#push({ type: "tool_call_complete", toolCall: { ...call } });
    } else {
      if (event.type === "new_message") this.#calls = [];
      if (event.type === "sync") this.#calls = [...(event.streamingMessage?.toolCalls ?? [])];
      this.#push({ ...event });
    }
  }

  /** @param {Chunk | null} last */
  end(last) {
    if (last) this.#push(last);
    this.#ended = true;
    this.#wake();
  }

  /**
   * @param {() => Promise<unknown>} [cancel] Called if the script stops reading before the end.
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
   * @param {FromHost.ToolCall} call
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
