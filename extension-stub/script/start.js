/**
 * What a script's registered code calls; see background/wrapper.js.
 *
 * Past ten worlds in a page, Chromium puts scripts into one shared world, where messaging is off. None may
 * run there. This binding is made before any script's code and cannot be replaced, so one that escapes its
 * wrapper there cannot pose as us to collect the next script's token.
 */
// biome-ignore lint/correctness/noUnusedVariables: used by the registered code
const catagent = Object.freeze({
  isolated: typeof globalThis.chrome?.runtime?.connect === "function",

  /**
   * @param {Granted & {token: string, info: object}} script
   * @param {MakePart[]} makers
   * @param {() => Promise<unknown>} body
   */
  start(script, makers, body) {
    const link = new CatagentLink(script.token);
    const parts = makers.map((make) => make(link, script));
    const globals = catagentGlobals(parts, script.grants);
    globals.GM.info = script.info;
    // Only in Firefox is a script's global object not a window, and only there can it have the page's.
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
