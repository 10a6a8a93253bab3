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
   * @param {{token: string, grants: string[], globals: object}} script
   * @param {() => Promise<unknown>} body
   */
  start({ token, grants, globals }, body) {
    const link = new CatagentLink(token);
    const granted = Object.entries(catagentNamespaces).filter(([name]) =>
      grants.includes(`CAT.agent.${name}`),
    );
    const agent = Object.fromEntries(granted.map(([name, make]) => [name, make(link)]));
    Object.assign(globalThis, globals, { CAT: { agent } });
    body.call(globalThis);
  },
});
