// Opens sandboxes for the host, and connects each one to the host through its own port.

import { runWithDom } from "./offscreen.js";

/**
 * For each sandbox, a function that ends its `sandbox.open` call.
 * @type {Map<string, (cause: string) => void>}
 */
const open = new Map();

/**
 * Runs as long as the sandbox exists, and then rejects with the reason why it was closed.
 * @type {import("./services.js").Service}
 */
export async function openSandbox({ id }, signal, host) {
  const firefox = /Firefox\/(\d+)/.exec(navigator.userAgent);
  if (firefox && Number(firefox[1]) < 154) {
    const message = `SkillScripts and the sandbox need Firefox 154 or later, and this is ${firefox[1]}.`;
    throw CatagentChannel.error("unsupported_browser", message);
  }
  // A direct MessageChannel saves each packet two trips through the browser's main process.
  const { port1, port2 } = new MessageChannel();
  const connection = host.open(
    { kind: "sandbox", id },
    { receive: (packets) => port1.postMessage(packets), close() {} },
  );
  port1.onmessage = ({ data }) => connection.send(data);
  const ended = new Promise((resolve) => open.set(id, resolve));
  signal.addEventListener("abort", () => closeSandbox({ id, force: true, cause: "the host stopped" }));
  try {
    await runWithDom("openSandbox", id, port2);
    const message = `The sandbox was stopped, because ${await ended}.`;
    throw CatagentChannel.error("cancelled", message);
  } finally {
    open.delete(id);
    port1.close();
    setTimeout(connection.close); // Close the port after the host has received the reason.
  }
}

/** @param {{id: string, force: boolean, cause: string}} params */
export async function closeSandbox({ id, force, cause }) {
  for (const gone of await runWithDom("closeSandbox", id, force)) open.get(gone)?.(cause);
}
