/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} [description]
 * @property {object} [parameters]
 * @property {(args: object, signal: AbortSignal) => unknown} handler
 *
 * @typedef {(args: string, conversation: CatagentConversation) => Promise<string | undefined> | string | undefined} Command
 */

/** Validates what the host never sees: functions, and values that JSON would silently drop. */
// biome-ignore lint/correctness/noUnusedVariables: used by conversation.js
const catagentOptions = {
  /** @param {string} message */
  invalid: (message) => CatagentChannel.error("invalid_argument", message),

  /**
   * @param {any} value
   * @param {string} name
   * @returns {Record<string, any>}
   */
  object(value, name) {
    if (typeof (value ?? {}) === "object" && !Array.isArray(value)) return value ?? {};
    throw this.invalid(`${name} must be an object.`);
  },

  /**
   * @template {object} T
   * @template {keyof T & string} K
   * @param {T} options
   * @param {K[]} names
   * @returns {Pick<T, K>}
   */
  pick(options, names) {
    for (const name of names) {
      const value = options[name];
      if (typeof value === "function" || (typeof value === "number" && !Number.isFinite(value))) {
        throw this.invalid(`\`${name}\` cannot be ${typeof value === "number" ? value : "a function"}.`);
      }
    }
    return /** @type {Pick<T, K>} */ (
      Object.fromEntries(names.map((name) => [name, options[name] ?? undefined]))
    );
  },

  /**
   * @param {unknown} given
   * @returns {Tool[]}
   */
  tools(given) {
    const tools = given ?? [];
    if (!Array.isArray(tools)) throw this.invalid("`tools` must be an array.");
    const broken = tools.findIndex((tool) => typeof tool?.handler !== "function");
    if (broken >= 0) throw this.invalid(`\`tools[${broken}].handler\` must be a function.`);
    return [...tools];
  },

  /** @param {unknown} given */
  signal(given) {
    if (given === undefined || given === null) return undefined;
    if (!(given instanceof AbortSignal)) throw this.invalid("`signal` must be an AbortSignal.");
    if (given.aborted) throw CatagentChannel.error("cancelled", "The call was cancelled.");
    return given;
  },

  /** @param {Tool[]} tools */
  specs(tools) {
    return tools.map((tool) => this.pick(tool, ["name", "description", "parameters"]));
  },

  /**
   * @param {unknown} given
   * @returns {Map<string, Command>}
   */
  commands(given) {
    const commands = new Map(Object.entries(this.object(given, "`commands`")));
    for (const [key, handler] of commands) {
      if (!/^\/\S*$/.test(key))
        throw this.invalid(`The command "${key}" must be one word that starts with /.`);
      if (typeof handler !== "function") throw this.invalid(`The command "${key}" must be a function.`);
    }
    return commands;
  },
};
