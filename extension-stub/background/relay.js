// Passes a script's packets to the host and back, without reading them.

import { identify } from "./identity.js";

/**
 * @param {chrome.runtime.Port} port
 * @param {() => import("./host.js").Host} runningHost
 */
export async function relay(port, runningHost) {
  /** @type {unknown[]} What arrives while the script is being identified. */
  const early = [];
  let gone = false;
  /** @type {{send(packet: unknown): void, close(): void}} */
  let link = { send: (packet) => early.push(packet), close: () => {} };
  port.onMessage.addListener((packet) => link.send(packet));
  port.onDisconnect.addListener(() => {
    void chrome.runtime.lastError; // Set when the page was cached, and logged unless read.
    gone = true;
    link.close();
  });

  /** @param {Packet} packet */
  const receive = (packet) => {
    try {
      port.postMessage(packet);
    } catch {
      link.close(); // The page has gone, ahead of the event that says so.
    }
  };
  /** @param {Failure} failure */
  const close = (failure) => {
    receive({ kind: "closed", body: JSON.stringify(failure) });
    port.disconnect();
  };

  const id = await identify(port.name);
  if (gone) return;
  if (!id) {
    close({
      errorCode: "permission_denied",
      message: "This script has been switched off or removed. Reload the page.",
    });
    return;
  }
  link = runningHost().open({ kind: "script", id }, { receive, close });
  for (const packet of early.splice(0)) link.send(packet);
}
