/** @type {CreateApiPart} CAT.agent.task. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/wrapper.js
const catagentTasks = (connection, { name }) => {
  /** @type {Map<number, AbortController>} */
  const listeners = new Map();
  let lastListener = 0;

  const task = {
    create: (/** @type {Record<string, unknown>} */ options) => connection.call("task.create", { options }),
    list: () => connection.call("task.list", {}),
    get: async (/** @type {string} */ id) => (await connection.call("task.get", { id })) ?? undefined,
    /** @type {(id: string, patch: Record<string, unknown>) => Promise<FromHost.Task>} */
    update: (id, patch) => connection.call("task.update", { id, patch }),
    remove: (/** @type {string} */ id) => connection.call("task.remove", { id }),
    runNow: async (/** @type {string} */ id) => void (await connection.call("task.runNow", { id })),

    /** @type {(id: string, callback: unknown) => number} */
    addListener(id, callback) {
      const controller = new AbortController();
      listeners.set(++lastListener, controller);
      const onEvent = (/** @type {FromHost.TaskTrigger} */ trigger) =>
        controller.signal.aborted || catagentCalls.invoke(callback, trigger);
      /** @param {any} error */
      const onLoss = ({ errorCode, message }) =>
        errorCode === "cancelled" || console.error(`${name}: ${message}`);
      catagentCalls.subscribe(
        connection,
        "task.listen",
        { id },
        { onEvent, signal: controller.signal },
        onLoss,
      );
      return lastListener;
    },
    /** @param {number} id */
    removeListener(id) {
      listeners.get(id)?.abort();
      listeners.delete(id);
    },
  };
  return { byGrant: { "CAT.agent.task": task } };
};
