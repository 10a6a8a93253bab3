// Opens sandboxes for the host, and gives each a port to it.

import { chore } from "./offscreen.js";

/** @type {Map<string, (cause: string) => void>} Ends the call that opened each. */
const open = new Map();

/** @type {import("./services.js").Service} It fails when the sandbox has gone. */
export async function openSandbox({ id }, signal, host) {
  const firefox = /Firefox\/(\d+)/.exec(navigator.userAgent);
  if (firefox && Number(firefox[1]) < 154) {
    const message = `SkillScripts and the sandbox need Firefox 154 or later, and this is ${firefox[1]}.`;
    throw CatagentChannel.error("unsupported_browser", message);
  }
  // A channel of their own spares each packet two hops through the browser's main process.
  const { port1, port2 } = new MessageChannel();
  const link = host.open(
    { kind: "sandbox", id },
    { receive: (packets) => port1.postMessage(packets), close() {} },
  );
  port1.onmessage = ({ data }) => link.send(data);
  const ended = new Promise((resolve) => open.set(id, resolve));
  signal.addEventListener("abort", () => closeSandbox({ id, force: true, cause: "the host stopped" }));
  try {
    await chore("openSandbox", id, port2);
    const message = `The sandbox was stopped, because ${await ended}.`;
    throw CatagentChannel.error("cancelled", message);
  } finally {
    open.delete(id);
    port1.close();
    setTimeout(link.close); // After the host has been told why.
  }
}

/** @param {{id: string, force: boolean, cause: string}} params */
export async function closeSandbox({ id, force, cause }) {
  for (const gone of await chore("closeSandbox", id, force)) open.get(gone)?.(cause);
}
