// Forwards packets between a script or page and the host, without reading them.

/**
 * @param {chrome.runtime.Port} port
 * @param {Promise<ToHost.Caller | undefined>} identified
 * @param {() => import("./host.js").Host} runningHost
 */
export async function relay(port, identified, runningHost) {
  /** @type {unknown[]} Packets that arrive while the script is still being identified. */
  const early = [];
  let gone = false;
  /** @type {{send(packets: unknown): void, close(): void}} */
  let connection = { send: (packets) => early.push(packets), close: () => {} };
  port.onMessage.addListener((packets) => connection.send(packets));
  port.onDisconnect.addListener(() => {
    // This is set when the page enters the back/forward cache. The browser logs it unless it is read.
    void chrome.runtime.lastError;
    gone = true;
    connection.close();
  });

  /** @param {Packet[] | Failure} message */
  const receive = (message) => {
    try {
      port.postMessage(message);
    } catch {
      connection.close(); // The page has closed, but the disconnect event has not arrived yet.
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
  connection = runningHost().open(caller, { receive, close });
  for (const packets of early.splice(0)) connection.send(packets);
  if (gone) connection.close(); // Close last, so that packets sent while the page was closing are delivered.
}
