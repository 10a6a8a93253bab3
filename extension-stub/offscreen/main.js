// Runs DOM-only operations for the service worker; see background/offscreen.js.

import * as operations from "./operations.js";

navigator.serviceWorker.onmessage = async ({ data: { name, args }, ports: [reply] }) => {
  reply?.postMessage(await Reflect.get(operations, name)(...args));
};
