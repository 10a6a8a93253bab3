/** @typedef {{id: string, title: string, modelId: string, background: boolean, handle?: string | null}} Info */

/** What `create` and `get` give a script. The host has the conversation; this has its handlers. */
// biome-ignore lint/correctness/noUnusedVariables: used by namespaces.js
class CatagentConversation {
  static #OPTIONS = "id system model maxIterations skills ephemeral cache builtinTools background".split(" ");

  #link;
  #info;
  #handle;
  #tools;
  #commands;
  #share;

  /**
   * `CAT.agent.conversation`.
   * @param {Link} link
   */
  static namespace(link) {
    /** @type {Map<string, Info>} Instances of one stored conversation share their properties. */
    const stored = new Map();
    /** @param {Info} info */
    const share = (info) => {
      const shared = Object.assign(stored.get(info.id) ?? {}, info);
      stored.set(info.id, shared);
      return shared;
    };
    const forgotten = new FinalizationRegistry((info) =>
      link.call("conversation.release", info).catch(() => {}),
    );

    return {
      /** @param {unknown} [given] */
      async create(given) {
        const options = catagentOptions.object(given, "The argument of `create`");
        const tools = catagentOptions.tools(options.tools);
        const commands = catagentOptions.commands(options.commands);
        const info = await link.call("conversation.create", {
          ...catagentOptions.pick(options, CatagentConversation.#OPTIONS),
          tools: catagentOptions.specs(tools),
        });
        const conversation = new CatagentConversation(link, info, share, tools, commands);
        if (info.handle) forgotten.register(conversation, { id: info.id, handle: info.handle });
        return conversation;
      },

      /** @param {unknown} id */
      async get(id) {
        const info = await link.call("conversation.get", { id: id ?? "" });
        return info && new CatagentConversation(link, info, share, [], new Map());
      },
    };
  }

  /**
   * @param {Link} link
   * @param {Info} info
   * @param {(info: Info) => Info} share
   * @param {Tool[]} tools
   * @param {Map<string, Command>} commands
   */
  constructor(link, info, share, tools, commands) {
    this.#link = link;
    this.#share = share;
    this.#handle = info.handle;
    this.#info = info.handle ? info : share(info);
    this.#tools = tools;
    this.#commands = commands;
    // Own properties, so that logging or spreading an instance shows them.
    for (const name of /** @type {const} */ (["id", "title", "modelId"])) {
      Object.defineProperty(this, name, { enumerable: true, get: () => this.#info[name] });
    }
  }

  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  async chat(content, options) {
    const command = this.#command(content);
    return command ? command() : this.#turn(content, options, {});
  }

  /**
   * @param {unknown} content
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

    return this.#watch(stream, (watching) => this.#turn(content, options, watching), this.#info.background);
  }

  async attach() {
    const tools = new Map(this.#tools.map((tool) => [tool.name, tool]));
    return this.#watch(
      new CatagentStream(),
      (watching) => this.#serving("attach", {}, tools, watching),
      false,
    );
  }

  /**
   * @param {CatagentStream} stream
   * @param {(watching: CallOptions) => Promise<any>} start
   * @param {boolean} goesOn The call stays when the reader leaves, to serve the script's tools.
   */
  async #watch(stream, start, goesOn) {
    const controller = new AbortController();
    const accepted = Promise.withResolvers();
    /** @param {Chunk[]} events */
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
      if (goesOn) return;
      controller.abort();
      await ended;
    });
  }

  async getMessages() {
    return this.#call("getMessages");
  }

  async clear() {
    await this.#call("clear");
  }

  async save() {
    await this.#call("save");
    const handle = this.#handle;
    if (handle) {
      this.#handle = null;
      this.#info = this.#share(this.#info);
      await this.#link.call("conversation.release", { id: this.#info.id, handle }, { lane: this.#info.id });
    }
  }

  /**
   * @param {unknown} content
   * @param {unknown} given
   * @param {CallOptions} watching
   */
  async #turn(content, given, watching) {
    const options = catagentOptions.object(given, "The options of a chat");
    const tools = new Map(
      [...this.#tools, ...catagentOptions.tools(options.tools)].map((tool) => [tool.name, tool]),
    );
    const params = {
      prompt: {
        content,
        ...catagentOptions.pick(options, ["schema", "temperature", "maxTokens", "reasoning"]),
      },
      stream: !!watching.onEvent,
    };
    const signals = [catagentOptions.signal(options.signal), watching.signal].filter((signal) => !!signal);
    const signal = signals.length ? AbortSignal.any(signals) : undefined;
    return this.#serving("chat", params, tools, { ...watching, signal });
  }

  /**
   * A call in whose course the host may run these tools.
   * @param {string} method
   * @param {object} params
   * @param {Map<string, Tool>} tools
   * @param {CallOptions} options
   */
  #serving(method, params, tools, options) {
    const offering = { ...params, tools: catagentOptions.specs([...tools.values()]) };
    return this.#call(method, offering, {
      ...options,
      onCall: async (call, signal) =>
        catagentBlobs.pack(await tools.get(call.name)?.handler(call.arguments, signal)),
    });
  }

  /**
   * The command that `content` invokes, ready to run.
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
   * @param {string} method
   * @param {object} [params]
   * @param {CallOptions} [options]
   */
  async #call(method, params, options) {
    const { id } = this.#info;
    try {
      const target = { id, handle: this.#handle, ...params };
      const answer = await this.#link.call(`conversation.${method}`, target, { ...options, lane: id });
      Object.assign(this.#info, answer.info);
      return answer.value;
    } catch (/** @type {any} */ error) {
      Object.assign(this.#info, error.info);
      delete error.info;
      throw error;
    }
  }
}
