// The connection from the extension's pages to the host. These calls act as the user.

import "../shared/packets.js";
import "../shared/channel.js";
import "../script/connection.js";

const connection = new CatagentConnection("page");

/** @type {CatagentChannel["call"]} */
export const call = (method, params, options) => connection.call(method, params, options);

/** @returns {Promise<import("../background/supervisor.js").Status | undefined>} Undefined while the background is starting. */
export const status = () => chrome.runtime.sendMessage({ about: "status" }).catch(() => undefined);
