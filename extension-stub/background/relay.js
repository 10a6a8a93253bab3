// Passes the packets of a script or a page to the host and back, without reading them.

/**
 * @param {chrome.runtime.Port} port
 * @param {Promise<import("./host.js").Caller | undefined>} identified
 * @param {() => import("./host.js").Host} runningHost
 */
export async function relay(port, identified, runningHost) {
  /** @type {unknown[]} What arrives while the script is being identified. */
  const early = [];
  let gone = false;
  /** @type {{send(packets: unknown): void, close(): void}} */
  let link = { send: (packets) => early.push(packets), close: () => {} };
  port.onMessage.addListener((packets) => link.send(packets));
  port.onDisconnect.addListener(() => {
    void chrome.runtime.lastError; // Set when the page was cached, and logged unless read.
    gone = true;
    link.close();
  });

  /** @param {Packet[] | Failure} message */
  const receive = (message) => {
    try {
      port.postMessage(message);
    } catch {
      link.close(); // The page has gone, ahead of the event that says so.
    }
  };
  /** @param {Failure} failure */
  const close = (failure) => {
    receive(failure);
    port.disconnect();
  };

  const caller = await identified;
  if (!caller) {
    close({
      errorCode: "permission_denied",
      message: "This script has been switched off or removed. Reload the page.",
    });
    return;
  }
  link = runningHost().open(caller, { receive, close });
  for (const packets of early.splice(0)) link.send(packets);
  if (gone) link.close(); // What a page sent as it left still counts.
}
