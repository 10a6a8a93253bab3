/** @type {MakePart} CAT.agent.task. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/runtime.js
const catagentTasks = (link, { name }) => {
  /** @type {Map<number, AbortController>} */
  const listeners = new Map();
  let lastListener = 0;

  const task = {
    create: (/** @type {unknown} */ options) => link.call("task.create", { options }),
    list: () => link.call("task.list", {}),
    get: async (/** @type {unknown} */ id) => (await link.call("task.get", { id })) ?? undefined,
    /** @type {(id: unknown, patch: unknown) => Promise<unknown>} */
    update: (id, patch) => link.call("task.update", { id, patch }),
    remove: (/** @type {unknown} */ id) => link.call("task.remove", { id }),
    runNow: async (/** @type {unknown} */ id) => void (await link.call("task.runNow", { id })),

    /** @type {(id: unknown, callback: unknown) => number} */
    addListener(id, callback) {
      const controller = new AbortController();
      listeners.set(++lastListener, controller);
      const onEvent = (/** @type {object} */ trigger) =>
        controller.signal.aborted || catagentCalls.back(callback, trigger);
      /** @param {any} error */
      const onLoss = ({ errorCode, message }) =>
        errorCode === "cancelled" || console.error(`${name}: ${message}`);
      catagentCalls.keep(link, "task.listen", { id }, { onEvent, signal: controller.signal }, onLoss);
      return lastListener;
    },
    /** @param {number} id */
    removeListener(id) {
      listeners.get(id)?.abort();
      listeners.delete(id);
    },
  };
  return { offers: { "CAT.agent.task": task } };
};
