/** @type {MakePart} GM_getValue and its kin. They are synchronous, so they work on a copy. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/runtime.js
const catagentValues = (link, { grants, name }) => {
  /** @type {Map<string, string>} As JSON text, so that changing an object that was read changes nothing. */
  const values = new Map();
  /** @type {Map<string, number>} Our writes that the host has not echoed. Those of others before them are void. */
  const unconfirmed = new Map();
  /** @type {Map<number, {key: string, callback: unknown}>} */
  const listeners = new Map();
  const writer = Math.random().toString(36);
  let lastListener = 0;
  /** @type {Promise<unknown>} */
  let lastWrite = Promise.resolve();

  /** @param {unknown} key */
  const named = (key) => String(key).toWellFormed();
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
      queueMicrotask(() => catagentCalls.back(listener.callback, key, parse(old), parse(text), remote));
    }
  };

  /** @type {(key: string, change: number) => void} */
  const count = (key, change) => {
    const left = (unconfirmed.get(key) ?? 0) + change;
    if (left > 0) unconfirmed.set(key, left);
    else unconfirmed.delete(key);
  };

  /** @type {(method: string, key: string, text?: string) => Promise<void>} */
  const write = (method, key, text) => {
    const old = values.get(key);
    apply(key, text, false);
    count(key, 1);
    const stored = link.call(method, { key, value: text, writer }, { lane: "values" }).then(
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
      let whole = true;
      /** @param {[string, (string | null)?][]} changes */
      const onEvent = (changes) => {
        const current = new Set(whole ? changes.map(([key]) => key) : []);
        for (const key of whole ? [...values.keys()] : []) if (!current.has(key)) changes.push([key, null]);
        for (const [key, text] of changes) {
          if (text === undefined) count(key, -1);
          else if (!unconfirmed.has(key)) apply(key, text ?? undefined, true);
        }
        whole = false;
        resolve(undefined);
      };
      /** @param {Error} error */
      const onLoss = (error) => {
        whole = true;
        unconfirmed.clear();
        // A script that started without its values would overwrite them with its defaults.
        reject(
          new Error(`catagent did not run "${name}", because its values cannot be read. ${error.message}`),
        );
      };
      catagentCalls.keep(link, "values.watch", { writer }, { onEvent, lane: "values" }, onLoss);
    });

  /** @type {Record<string, (key: unknown, value?: unknown) => Promise<void>>} */
  const promised = {
    GM_setValue: (key, value) => write("values.set", named(key), JSON.stringify(value)),
    GM_deleteValue: (key) => write("values.delete", named(key)),
  };
  const offers = {
    /** @type {(key: unknown, otherwise: unknown) => unknown} */
    GM_getValue: (key, otherwise) => (values.has(named(key)) ? parse(values.get(named(key))) : otherwise),
    GM_listValues: () => [...values.keys()],
    /** @type {(key: unknown, value: unknown) => void} */
    GM_setValue: (key, value) => void promised.GM_setValue?.(key, value),
    GM_deleteValue: (/** @type {unknown} */ key) => void promised.GM_deleteValue?.(key),
    /** @type {(key: unknown, callback: unknown) => number} */
    GM_addValueChangeListener: (key, callback) => {
      listeners.set(++lastListener, { key: named(key), callback });
      return lastListener;
    },
    GM_removeValueChangeListener: (/** @type {number} */ id) => void listeners.delete(id),
  };
  const reads = grants.some((grant) => /^GM_(getValue|listValues|addValueChangeListener)$/.test(grant));
  return { offers, promised, ready: reads ? watch() : undefined, settled: () => lastWrite };
};
