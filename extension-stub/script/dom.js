/** @type {MakePart} CAT.agent.dom. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/runtime.js
const catagentDom = (link) => {
  /**
   * A method whose last argument holds options.
   * @param {string} method
   * @param {string[]} names Of the arguments before it.
   */
  const method =
    (method, ...names) =>
    async (/** @type {unknown[]} */ ...args) => {
      const options = Object.entries(
        catagentOptions.object(args[names.length], `The options of \`${method}\``),
      );
      const given = [...options, ...names.map((name, index) => [name, args[index]])];
      return link.call(`dom.${method}`, Object.fromEntries(given.filter(([, value]) => value !== null)));
    };

  /** @type {(code: unknown, options: unknown) => Promise<unknown>} */
  const executeScript = async (code, options) => {
    const { value, tabId } = await method("executeScript", "code")(code, options);
    // Scripts written for ScriptCat read `.result`.
    for (const [key, extra] of value && typeof value === "object"
      ? Object.entries({ result: value, tabId })
      : []) {
      if (!(key in value))
        Object.defineProperty(value, key, { value: extra, writable: true, configurable: true });
    }
    return value;
  };

  const dom = {
    listTabs: method("listTabs"),
    navigate: method("navigate", "url"),
    readPage: method("readPage"),
    screenshot: method("screenshot"),
    click: method("click", "selector"),
    fill: method("fill", "selector", "value"),
    scroll: method("scroll", "direction"),
    waitFor: method("waitFor", "selector"),
    executeScript,
    startMonitor: method("startMonitor", "tabId"),
    peekMonitor: method("peekMonitor", "tabId"),
    stopMonitor: method("stopMonitor", "tabId"),
  };
  return { offers: { "CAT.agent.dom": dom } };
};
