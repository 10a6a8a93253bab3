// Serves the service worker what takes a document; see background/offscreen.js.

import * as chores from "./chores.js";

navigator.serviceWorker.onmessage = async ({ data: { name, args }, ports: [reply] }) => {
  reply?.postMessage(await Reflect.get(chores, name)(...args));
};
