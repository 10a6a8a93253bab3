/** @typedef {FromHost.ConversationInfo} Info */
/** @typedef {ToHost.Prompt["content"]} Content */
/** @typedef {CallOptions<HostEvent<"conversation.chat">>} TurnOptions */
/** @typedef {`conversation.${"chat" | "attach" | "getMessages" | "clear" | "save"}`} InstanceMethod */

/**
 * The object that `create` and `get` return. The host stores the conversation, and this keeps its handlers.
 */
// biome-ignore lint/correctness/noUnusedVariables: used by namespaces.js
class CatagentConversation {
  static #OPTIONS = "id system model maxIterations skills ephemeral cache builtinTools background".split(" ");

  #connection;
  #info;
  #handle;
  #tools;
  #commands;
  #share;

  /**
   * Builds `CAT.agent.conversation`.
   * @param {Connection} connection
   */
  static namespace(connection) {
    /** @type {Map<string, Info>} All objects for the same stored conversation share their properties. */
    const stored = new Map();
    /** @param {Info} info */
    const share = (info) => {
      const shared = Object.assign(stored.get(info.id) ?? {}, info);
      stored.set(info.id, shared);
      return shared;
    };
    /** @type {FinalizationRegistry<ToHost.ConversationRef>} */
    const finalizer = new FinalizationRegistry((info) =>
      connection.call("conversation.release", info).catch(() => {}),
    );

    return {
      /** @param {unknown} [given] */
      async create(given) {
        const options = catagentOptions.object(given, "The argument of `create`");
        const tools = catagentOptions.tools(options.tools);
        const commands = catagentOptions.commands(options.commands);
        const info = await connection.call("conversation.create", {
          ...catagentOptions.pick(options, CatagentConversation.#OPTIONS),
          tools: catagentOptions.specs(tools),
        });
        const conversation = new CatagentConversation(connection, info, share, tools, commands);
        if (info.handle) finalizer.register(conversation, { id: info.id, handle: info.handle });
        return conversation;
      },

      /** @param {string} [id] */
      async get(id) {
        const info = await connection.call("conversation.get", { id: id ?? "" });
        return info && new CatagentConversation(connection, info, share, [], new Map());
      },
    };
  }

  /**
   * @param {Connection} connection
   * @param {Info} info
   * @param {(info: Info) => Info} share
   * @param {Tool[]} tools
   * @param {Map<string, Command>} commands
   */
  constructor(connection, info, share, tools, commands) {
    this.#connection = connection;
    this.#share = share;
    this.#handle = info.handle;
    this.#info = info.handle ? info : share(info);
    this.#tools = tools;
    this.#commands = commands;
    // These are own properties, so that they show up when the object is logged or spread.
    for (const name of /** @type {const} */ (["id", "title", "modelId"])) {
      Object.defineProperty(this, name, { enumerable: true, get: () => this.#info[name] });
    }
  }

  /**
   * @param {Content} content
   * @param {unknown} [options]
   */
  async chat(content, options) {
    const command = this.#command(content);
    return command ? command() : this.#turn(content, options, {});
  }

  /**
   * @param {Content} content
   * @param {unknown} [options]
   */
  async chatStream(content, options) {
    const stream = new CatagentStream();
    const command = this.#command(content);
    if (command) {
      const reply = await command();
      stream.add({ type: "content_delta", content: reply.content });
      stream.end({ type: "done", ...reply });
      return stream.read();
    }

    return this.#watch(stream, (streaming) => this.#turn(content, options, streaming), this.#info.background);
  }

  async attach() {
    const tools = new Map(this.#tools.map((tool) => [tool.name, tool]));
    return this.#watch(
      new CatagentStream(),
      (streaming) =>
        this.#call(
          "conversation.attach",
          { tools: catagentOptions.specs([...tools.values()]) },
          { ...streaming, onCall: CatagentConversation.#toolRunner(tools) },
        ),
      false,
    );
  }

  /**
   * @param {CatagentStream} stream
   * @param {(streaming: TurnOptions) => Promise<FromHost.Reply | null>} start
   * @param {boolean} keepOpen Keep the call open when the script stops reading, so that its tools still run.
   */
  async #watch(stream, start, keepOpen) {
    const controller = new AbortController();
    const accepted = Promise.withResolvers();
    /** @param {HostEvent<"conversation.chat">} events */
    const onEvent = (events) => {
      accepted.resolve(undefined);
      for (const event of events) {
        if (event.type === "started")
          Object.assign(this.#info, { title: event.title, modelId: event.modelId });
        else stream.add(event);
      }
    };
    const ended = start({ onEvent, signal: controller.signal }).then(
      (reply) => {
        const { content: _streamed, ...outcome } = reply ?? {};
        stream.end(reply && { type: "done", ...outcome });
      },
      (error) => {
        accepted.reject(error);
        stream.end({ type: "error", error: error.message, errorCode: error.errorCode });
      },
    );
    await accepted.promise;
    return stream.read(async () => {
      if (keepOpen) return;
      controller.abort();
      await ended;
    });
  }

  async getMessages() {
    return this.#call("conversation.getMessages", {});
  }

  async clear() {
    await this.#call("conversation.clear", {});
  }

  async save() {
    await this.#call("conversation.save", {});
    const handle = this.#handle;
    if (handle) {
      this.#handle = null;
      this.#info = this.#share(this.#info);
      await this.#connection.call(
        "conversation.release",
        { id: this.#info.id, handle },
        { lane: this.#info.id },
      );
    }
  }

  /**
   * @param {Content} content
   * @param {unknown} given
   * @param {TurnOptions} streaming
   */
  async #turn(content, given, streaming) {
    const options = catagentOptions.object(given, "The options of a chat");
    const tools = new Map(
      [...this.#tools, ...catagentOptions.tools(options.tools)].map((tool) => [tool.name, tool]),
    );
    const params = {
      prompt: {
        content,
        ...catagentOptions.pick(options, ["schema", "temperature", "maxTokens", "reasoning"]),
      },
      stream: !!streaming.onEvent,
      tools: catagentOptions.specs([...tools.values()]),
    };
    const signals = [catagentOptions.signal(options.signal), streaming.signal].filter((signal) => !!signal);
    const signal = signals.length ? AbortSignal.any(signals) : undefined;
    return this.#call("conversation.chat", params, {
      ...streaming,
      signal,
      onCall: CatagentConversation.#toolRunner(tools),
    });
  }

  /**
   * Returns the handler for the host's `tool.run` calls.
   * @param {Map<string, Tool>} tools
   * @returns {CallOptions["onCall"]}
   */
  static #toolRunner(tools) {
    return async (call, signal) =>
      catagentBlobs.pack(await tools.get(call.name)?.handler(call.arguments, signal));
  }

  /**
   * If `content` is a slash command, returns a function that runs it.
   * @param {unknown} content
   */
  #command(content) {
    const blocks = Array.isArray(content) ? content : [{ type: "text", text: content }];
    const texts = blocks.filter((block) => block?.type === "text" && typeof block.text === "string");
    const text = texts.map((block) => block.text).join("\n");
    const word = /^\s*(\/\S*)/.exec(text);
    if (!word?.[1]) return undefined;
    const args = text.slice(word[0].length).trim();
    const builtIn = async () => {
      await this.clear();
      return "Conversation cleared.";
    };
    const isNew = word[1] === "/new" && !args && texts.length === blocks.length;
    const handler = this.#commands.get(word[1]) ?? (isNew ? builtIn : undefined);
    if (!handler) return undefined;
    return async () => ({
      content: (await handler(args, this)) ?? "",
      command: true,
      usage: { inputTokens: 0, outputTokens: 0 },
    });
  }

  /**
   * Calls a method on this conversation, and updates the object's properties from the result.
   * @template {InstanceMethod} M
   * @param {M} method
   * @param {Omit<HostParams<M>, "id">} params
   * @param {CallOptions<HostEvent<M>>} [options]
   * @returns {Promise<HostResult<M>["value"]>}
   */
  async #call(method, params, options) {
    const { id } = this.#info;
    try {
      const target = /** @type {HostParams<M>} */ ({ id, handle: this.#handle, ...params });
      const answer = await this.#connection.call(method, target, { ...options, lane: id });
      Object.assign(this.#info, answer.info);
      return answer.value;
    } catch (/** @type {any} */ error) {
      Object.assign(this.#info, error.info);
      delete error.info;
      throw error;
    }
  }
}
