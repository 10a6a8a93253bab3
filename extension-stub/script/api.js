/**
 * @typedef {Pick<CatagentChannel, "call">} Link
 *
 * @typedef {object} Granted What a userscript or SkillScript was given.
 * @property {string[]} grants
 * @property {string} name
 * @property {Record<string, [string, string]>} [resources] By name: the media type and base64.
 *
 * @typedef {object} Part A piece of the API.
 * @property {Record<string, any>} offers By grant.
 * @property {Record<string, (...args: any[]) => unknown>} [promised] `GM.x`, where it is more than `GM_x`.
 * @property {Promise<unknown>} [ready] The script must not start before this.
 * @property {() => Promise<unknown>} [settled] Waits for what the script started and did not wait for.
 *
 * @typedef {(link: Link, script: Granted) => Part} MakePart
 */

/**
 * The globals that a script's grants give it.
 * @param {Part[]} parts
 * @param {string[]} grants
 */
// biome-ignore lint/correctness/noUnusedVariables: used by each start.js
function catagentGlobals(parts, grants) {
  /** @type {Record<string, string>} */
  const spellings = { GM_xmlhttpRequest: "xmlHttpRequest", GM_getResourceURL: "getResourceUrl" };
  /** @type {Record<string, any>} */
  const globals = { CAT: { agent: {} }, GM: {} };
  for (const { offers, promised } of parts) {
    for (const grant of grants.filter((name) => Object.hasOwn(offers, name))) {
      if (grant.startsWith("CAT.agent.")) {
        globals.CAT.agent[grant.slice("CAT.agent.".length)] = offers[grant];
      } else {
        globals[grant] = offers[grant];
        globals.GM[spellings[grant] ?? grant.slice("GM_".length)] =
          promised?.[grant] ?? (async (/** @type {unknown[]} */ ...args) => offers[grant](...args));
      }
    }
  }
  return globals;
}

// biome-ignore lint/correctness/noUnusedVariables: used by the parts
const catagentCalls = {
  /**
   * Keeps a call that never ends going, across a restart of the host and a stay in the back/forward cache.
   * @param {Link} link
   * @param {string} method
   * @param {object} params
   * @param {CallOptions} options
   * @param {(error: Error) => void} [onLoss]
   */
  async keep(link, method, params, options, onLoss) {
    for (let wait = 0; !options.signal?.aborted; wait = Math.min(2 * wait + 250, 30_000)) {
      const since = Date.now();
      const error = await link.call(method, params, options).catch((/** @type {any} */ failure) => failure);
      onLoss?.(error);
      const passing = ["host_unavailable", "cancelled", "quota_exceeded"].includes(error?.errorCode);
      if (!passing || typeof CatagentLink === "undefined" || CatagentLink.orphaned) return; // A sandbox has no way back.
      if (Date.now() - since > wait) wait = 0;
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  },

  /**
   * Runs a script's callback. If it throws, that is reported and nothing else is disturbed.
   * @param {unknown} callback
   * @param {unknown[]} args
   */
  back(callback, ...args) {
    try {
      if (typeof callback === "function") callback(...args);
    } catch (error) {
      console.error(error);
    }
  },

  /**
   * The promise form of a function that takes `onload` and `onerror`.
   * @param {(details: any) => {abort(): void}} start
   * @param {Record<string, any>} details
   */
  promised(start, details) {
    const { promise, resolve, reject } = Promise.withResolvers();
    /** @type {(name: string, settle: (outcome: any) => void) => object} */
    const also = (name, settle) => ({
      [name]: (/** @type {unknown} */ outcome) => {
        settle(outcome);
        catagentCalls.back(details[name], outcome);
      },
    });
    /** @param {any} outcome */
    const fail = (outcome) => reject(Object.assign(new Error(outcome.error), outcome));
    const failures = ["onerror", "ontimeout", "onabort"].map((name) => also(name, fail));
    return Object.assign(promise, start(Object.assign({}, details, also("onload", resolve), ...failures)));
  },
};
