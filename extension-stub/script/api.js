/**
 * @typedef {Pick<CatagentChannel, "call">} Connection
 *
 * @typedef {object} ScriptInfo The userscript or SkillScript that the API is built for.
 * @property {string[]} grants
 * @property {string} name
 * @property {Record<string, [string, string]>} [resources] Each `@resource` as its media type and base64
 *   data.
 *
 * @typedef {object} ApiPart A group of related API functions.
 * @property {Record<string, any>} byGrant The function or namespace that each grant provides.
 * @property {Record<string, (...args: any[]) => unknown>} [asyncVersions] The `GM.x` functions that do more
 *   than wrap the result of `GM_x` in a promise.
 * @property {Promise<unknown>} [ready] The script must not start until this resolves.
 * @property {() => Promise<unknown>} [settled] Waits for calls that the script started but did not await.
 *
 * @typedef {(connection: Connection, script: ScriptInfo) => ApiPart} CreateApiPart
 */

/**
 * Returns the global variables that a script's grants provide.
 * @param {ApiPart[]} parts
 * @param {string[]} grants
 */
// biome-ignore lint/correctness/noUnusedVariables: used by each start.js
function catagentGlobals(parts, grants) {
  /** @type {Record<string, string>} */
  const spellings = { GM_xmlhttpRequest: "xmlHttpRequest", GM_getResourceURL: "getResourceUrl" };
  /** @type {Record<string, any>} */
  const globals = { CAT: { agent: {} }, GM: {} };
  for (const { byGrant, asyncVersions } of parts) {
    for (const grant of grants.filter((name) => Object.hasOwn(byGrant, name))) {
      if (grant.startsWith("CAT.agent.")) {
        globals.CAT.agent[grant.slice("CAT.agent.".length)] = byGrant[grant];
      } else {
        globals[grant] = byGrant[grant];
        globals.GM[spellings[grant] ?? grant.slice("GM_".length)] =
          asyncVersions?.[grant] ?? (async (/** @type {unknown[]} */ ...args) => byGrant[grant](...args));
      }
    }
  }
  return globals;
}

// biome-ignore lint/correctness/noUnusedVariables: used by the parts
const catagentCalls = {
  /**
   * Runs a subscription, and renews it after the host restarts or the page returns from the back/forward
   * cache.
   * @template {HostMethod} M
   * @param {Connection} connection
   * @param {M} method
   * @param {HostParams<M>} params
   * @param {CallOptions<HostEvent<M>>} options
   * @param {(error: Error) => void} [onLoss]
   */
  async subscribe(connection, method, params, options, onLoss) {
    for (let wait = 0; !options.signal?.aborted; wait = Math.min(2 * wait + 250, 30_000)) {
      const since = Date.now();
      const error = await connection.call(method, params, options).catch((failure) => failure);
      onLoss?.(error);
      const temporary = ["host_unavailable", "cancelled", "quota_exceeded"].includes(error?.errorCode);
      // A sandbox has no CatagentConnection, and cannot reconnect.
      if (!temporary || typeof CatagentConnection === "undefined" || CatagentConnection.orphaned) return;
      if (Date.now() - since > wait) wait = 0;
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  },

  /**
   * Runs a script's callback. An exception is logged, and does not affect the caller.
   * @param {unknown} callback
   * @param {unknown[]} args
   */
  invoke(callback, ...args) {
    try {
      if (typeof callback === "function") callback(...args);
    } catch (error) {
      console.error(error);
    }
  },

  /**
   * Turns a function that takes `onload` and `onerror` callbacks into one that returns a promise.
   * @param {(details: any) => {abort(): void}} start
   * @param {Record<string, any>} details
   */
  toPromise(start, details) {
    const { promise, resolve, reject } = Promise.withResolvers();
    /** @type {(name: string, settle: (outcome: any) => void) => object} */
    const also = (name, settle) => ({
      [name]: (/** @type {unknown} */ outcome) => {
        settle(outcome);
        catagentCalls.invoke(details[name], outcome);
      },
    });
    /** @param {any} outcome */
    const fail = (outcome) => reject(Object.assign(new Error(outcome.error), outcome));
    const failures = ["onerror", "ontimeout", "onabort"].map((name) => also(name, fail));
    return Object.assign(promise, start(Object.assign({}, details, also("onload", resolve), ...failures)));
  },
};
