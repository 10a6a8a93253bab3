// Stops endless loops in Firefox, which runs sandboxes on the extension's own thread and cannot interrupt
// them. For Firefox the host adds a call to `catagentTick` to every loop. That call throws once the code has
// blocked the thread for too long.

// biome-ignore lint/correctness/noUnusedVariables: used by start.js
const catagentLoops = (() => {
  const LONGEST_MS = 10_000;
  const ROUNDS_UNCHECKED = 256;
  let [limit, rounds, since] = [LONGEST_MS, 0, 0];
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => {
    since = 0;
  };

  const catagentTick = () => {
    if (!since) {
      since = Date.now();
      port2.postMessage(null); // This message is delivered as soon as the code stops blocking the thread.
    }
    if (++rounds < ROUNDS_UNCHECKED) return;
    if (Date.now() - since > limit) {
      const message = `The code hit its timeout: it ran for ${limit / 1000} s without a pause.`;
      throw CatagentChannel.error("tool_timeout", message);
    }
    rounds = 0;
  };
  Object.assign(globalThis, { catagentTick });

  return {
    /** @param {number | null} seconds The `@timeout` of the SkillScript that is about to run. */
    allow(seconds) {
      limit = Math.min(LONGEST_MS, seconds ? seconds * 1000 : LONGEST_MS);
    },
  };
})();
