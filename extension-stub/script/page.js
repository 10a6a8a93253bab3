/** @type {CreateApiPart} The GM functions for styles, resources, logging and menu commands. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/wrapper.js
const catagentPage = (connection, { name, resources = {} }) => {
  /** @type {Map<unknown, AbortController>} */
  const commands = new Map();
  let lastCommand = 0;
  /** @param {string} key */
  const resource = (key) => (Object.hasOwn(resources, key) ? resources[key] : undefined);

  /** @param {unknown} id */
  const unregister = (id) => {
    commands.get(id)?.abort();
    commands.delete(id);
  };

  const byGrant = {
    /** @param {unknown} css */
    GM_addStyle(css) {
      const style = Object.assign(document.createElement("style"), { textContent: String(css) });
      return (document.head ?? document.documentElement).appendChild(style);
    },
    /** @param {string} key */
    GM_getResourceText(key) {
      const found = resource(key);
      return found && new TextDecoder().decode(Uint8Array.fromBase64(found[1]));
    },
    GM_getResourceURL: (/** @type {string} */ key) => resource(key)?.join(";base64,").replace(/^/, "data:"),
    GM_log: (/** @type {unknown[]} */ ...values) => console.log(`[${name}]`, ...values),

    /** @type {(label: unknown, callback: unknown, options?: any) => unknown} */
    GM_registerMenuCommand(label, callback, options) {
      const id = options?.id ?? ++lastCommand;
      const controller = new AbortController();
      unregister(id);
      commands.set(id, controller);
      const accessKey = typeof options === "string" ? options : (options?.accessKey ?? "");
      const onEvent = () => catagentCalls.invoke(callback, new MouseEvent("click"));
      const command = { label: String(label), accessKey };
      catagentCalls.subscribe(connection, "menu.register", command, { onEvent, signal: controller.signal });
      return id;
    },
    GM_unregisterMenuCommand: unregister,
  };
  return { byGrant };
};
