/** @type {CreateApiPart} CAT.agent.dom. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/wrapper.js
const catagentDom = (connection) => {
  /**
   * Builds a method that takes some positional arguments and then an options object. The host validates them.
   * @template {HostMethod} M
   * @param {M} method
   * @param {string[]} names The names of the positional arguments.
   */
  const method =
    (method, ...names) =>
    async (/** @type {unknown[]} */ ...args) => {
      const options = Object.entries(
        catagentOptions.object(args[names.length], `The options of \`${method.slice("dom.".length)}\``),
      );
      const given = [...options, ...names.map((name, index) => [name, args[index]])];
      return connection.call(method, Object.fromEntries(given.filter(([, value]) => value !== null)));
    };

  /** @type {(code: unknown, options: unknown) => Promise<unknown>} */
  const executeScript = async (code, options) => {
    const { value, tabId } = await method("dom.executeScript", "code")(code, options);
    // Scripts written for ScriptCat read `.result` and `.tabId`, so add them as hidden properties.
    if (value && typeof value === "object") {
      for (const [key, extra] of Object.entries({ result: value, tabId })) {
        if (!(key in value))
          Object.defineProperty(value, key, { value: extra, writable: true, configurable: true });
      }
    }
    return value;
  };

  const dom = {
    listTabs: method("dom.listTabs"),
    navigate: method("dom.navigate", "url"),
    readPage: method("dom.readPage"),
    screenshot: method("dom.screenshot"),
    click: method("dom.click", "selector"),
    fill: method("dom.fill", "selector", "value"),
    scroll: method("dom.scroll", "direction"),
    waitFor: method("dom.waitFor", "selector"),
    executeScript,
    startMonitor: method("dom.startMonitor", "tabId"),
    peekMonitor: method("dom.peekMonitor", "tabId"),
    stopMonitor: method("dom.stopMonitor", "tabId"),
  };
  return { byGrant: { "CAT.agent.dom": dom } };
};
