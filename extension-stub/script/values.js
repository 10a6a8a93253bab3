/**
 * GM_getValue and related functions. They are synchronous, so they work on a local copy of the values.
 * @type {CreateApiPart}
 */
// biome-ignore lint/correctness/noUnusedVariables: named in background/wrapper.js
const catagentValues = (connection, { grants, name }) => {
  /**
   * Values are kept as JSON text, so that mutating a returned object does not change them.
   * @type {Map<string, string>}
   */
  const values = new Map();
  /**
   * How many of our writes to each key the host has not confirmed yet. Until it has, changes from other tabs
   * are older than ours and are ignored.
   * @type {Map<string, number>}
   */
  const unconfirmed = new Map();
  /** @type {Map<number, {key: string, callback: unknown}>} */
  const listeners = new Map();
  const writer = Math.random().toString(36);
  let lastListener = 0;
  /** @type {Promise<unknown>} */
  let lastWrite = Promise.resolve();

  /** @param {unknown} key */
  const toKey = (key) => String(key).toWellFormed();
  /** @param {string | undefined} text */
  const parse = (text) => (text === undefined ? undefined : JSON.parse(text));

  /** @type {(key: string, text: string | undefined, remote: boolean) => void} */
  const apply = (key, text, remote) => {
    const old = values.get(key);
    if (old === text) return;
    if (text === undefined) values.delete(key);
    else values.set(key, text);
    for (const listener of listeners.values()) {
      if (listener.key !== key) continue;
      queueMicrotask(() => catagentCalls.invoke(listener.callback, key, parse(old), parse(text), remote));
    }
  };

  /** @type {(key: string, change: number) => void} */
  const count = (key, change) => {
    const left = (unconfirmed.get(key) ?? 0) + change;
    if (left > 0) unconfirmed.set(key, left);
    else unconfirmed.delete(key);
  };

  /** @type {(method: "values.set" | "values.delete", key: string, text?: string) => Promise<void>} */
  const write = (method, key, text) => {
    const old = values.get(key);
    apply(key, text, false);
    count(key, 1);
    const stored = connection.call(method, { key, value: text, writer }, { lane: "values" }).then(
      () => {},
      (error) => {
        count(key, -1);
        if (values.get(key) === text) apply(key, old, true);
        throw error;
      },
    );
    lastWrite = stored.catch((error) => console.error(`${name}: "${key}" was not stored. ${error.message}`));
    return stored;
  };

  const watch = () =>
    new Promise((resolve, reject) => {
      let isSnapshot = true;
      /** @param {HostEvent<"values.watch">} changes */
      const onEvent = (changes) => {
        const current = new Set(isSnapshot ? changes.map(([key]) => key) : []);
        for (const key of isSnapshot ? [...values.keys()] : [])
          if (!current.has(key)) changes.push([key, null]);
        for (const [key, text] of changes) {
          if (text === undefined) count(key, -1);
          else if (!unconfirmed.has(key)) apply(key, text ?? undefined, true);
        }
        isSnapshot = false;
        resolve(undefined);
      };
      /** @param {Error} error */
      const onLoss = (error) => {
        isSnapshot = true;
        unconfirmed.clear();
        // Do not start the script without its values, because it would overwrite them with its defaults.
        reject(
          new Error(`catagent did not run "${name}", because its values cannot be read. ${error.message}`),
        );
      };
      catagentCalls.subscribe(connection, "values.watch", { writer }, { onEvent, lane: "values" }, onLoss);
    });

  /** @type {Record<string, (key: unknown, value?: unknown) => Promise<void>>} */
  const asyncVersions = {
    GM_setValue: (key, value) => write("values.set", toKey(key), JSON.stringify(value)),
    GM_deleteValue: (key) => write("values.delete", toKey(key)),
  };
  const byGrant = {
    /** @type {(key: unknown, fallback: unknown) => unknown} */
    GM_getValue: (key, fallback) => (values.has(toKey(key)) ? parse(values.get(toKey(key))) : fallback),
    GM_listValues: () => [...values.keys()],
    /** @type {(key: unknown, value: unknown) => void} */
    GM_setValue: (key, value) => void asyncVersions.GM_setValue?.(key, value),
    GM_deleteValue: (/** @type {unknown} */ key) => void asyncVersions.GM_deleteValue?.(key),
    /** @type {(key: unknown, callback: unknown) => number} */
    GM_addValueChangeListener: (key, callback) => {
      listeners.set(++lastListener, { key: toKey(key), callback });
      return lastListener;
    },
    GM_removeValueChangeListener: (/** @type {number} */ id) => void listeners.delete(id),
  };
  const reads = grants.some((grant) => /^GM_(getValue|listValues|addValueChangeListener)$/.test(grant));
  return { byGrant, asyncVersions, ready: reads ? watch() : undefined, settled: () => lastWrite };
};
