/**
 * The entry point that a script's registered code calls; see background/wrapper.js.
 *
 * When a page has more than ten worlds, Chromium puts further scripts into one shared world with messaging
 * disabled. No script may run there. This constant is defined before any script's code and cannot be
 * replaced. So even a script that escapes its wrapper in that world cannot impersonate this object to steal
 * the next script's token.
 */
// biome-ignore lint/correctness/noUnusedVariables: used by the registered code
const catagent = Object.freeze({
  isolated: typeof globalThis.chrome?.runtime?.connect === "function",

  /**
   * @param {ScriptInfo & {token: string, info: object}} script
   * @param {CreateApiPart[]} makers
   * @param {() => Promise<unknown>} body
   */
  start(script, makers, body) {
    const connection = new CatagentConnection(script.token);
    const parts = makers.map((make) => make(connection, script));
    const globals = catagentGlobals(parts, script.grants);
    globals.GM.info = script.info;
    // Only in Firefox does a script's global object differ from `window`, and only there can it reach the
    // page's own globals.
    const pageWindow = Object.is(globalThis, window) ? window : Reflect.get(window, "wrappedJSObject");
    Object.assign(globalThis, globals, {
      GM_info: script.info,
      unsafeWindow: pageWindow,
    });

    const waits = parts.flatMap(({ ready }) => ready ?? []);
    if (waits.length) Promise.all(waits).then(() => body.call(globalThis));
    else body.call(globalThis);
  },
});
