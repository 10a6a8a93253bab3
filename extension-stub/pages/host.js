// A page's way to the host, where it acts as the user.

import "../shared/packets.js";
import "../shared/channel.js";
import "../script/link.js";

const link = new CatagentLink("page");

/** @type {CatagentChannel["call"]} */
export const call = (method, params, options) => link.call(method, params, options);

/** @returns {Promise<import("../background/supervisor.js").Status | undefined>} Nothing while the background starts. */
export const status = () => chrome.runtime.sendMessage({ about: "status" }).catch(() => undefined);
