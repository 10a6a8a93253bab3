// Keeps a host running and its scripts registered, and knows what stands in the way.

import "../shared/packets.js";
import "../shared/channel.js";
import { Host } from "./host.js";
import { register, userScriptsAllowed } from "./registry.js";
import { SERVICES } from "./services.js";

/**
 * @typedef {object} Status
 * @property {string} [hostVersion]
 * @property {string} [hostProblem]
 * @property {boolean} allowed User scripts are switched on.
 * @property {Awaited<ReturnType<typeof register>>} [scripts] Once they are registered.
 */

const RESTART_MS = 500;
const QUICK_RESTARTS = 5;
const STABLE_MS = 10_000;

/** @type {Host | undefined} */
let host;
/** @type {CatagentChannel} */
let channel;
let quickDeaths = 0;
/** @type {Promise<import("./wrapper.js").Script[] | undefined>} The host's latest list; none if it failed first. */
let listed = Promise.resolve(undefined);
/** @type {{from?: unknown, outcomes?: Status["scripts"]}} */
let registered = {};
/** @type {Promise<unknown>} */
let checking = Promise.resolve();

/** The running host, which is started if there is none. */
export function runningHost() {
  if (!host || host.failure) host = start();
  return host;
}

/** @type {CatagentChannel["call"]} */
export function callHost(method, params) {
  runningHost();
  return channel.call(method, params);
}

/**
 * Puts right what can be, and reports. Checks run one after another.
 * @returns {Promise<Status>}
 */
export function check() {
  const status = checking.then(async () => {
    const current = runningHost();
    const scripts = await listed;
    const allowed = await userScriptsAllowed();
    if (!allowed) registered = {};
    else if (scripts && registered.from !== scripts)
      registered = { from: scripts, outcomes: await register(scripts) };

    const healthy = allowed && !current.failure;
    await chrome.action.setBadgeText({
      text: healthy && !registered.outcomes?.some((s) => s.problem) ? "" : "!",
    });
    await (healthy ? chrome.alarms.clearAll() : checkLater());
    const hostProblem = current.failure?.message;
    return { hostVersion: current.version, hostProblem, allowed, scripts: registered.outcomes };
  });
  checking = status.catch((error) => console.error(error));
  return status;
}

function start() {
  const started = new Host();
  const since = Date.now();
  /** @type {CatagentChannel} */
  const own = new CatagentChannel(
    (packets) => link.send(packets),
    (method, params, signal, parent) =>
      SERVICES[method]?.(params, signal, started, (name, given, ending) => {
        signal.throwIfAborted();
        return own.call(name, given, { parent, signal: ending });
      }),
  );
  channel = own;
  const link = started.open({ kind: "background", firefox: !chrome.offscreen }, channel);
  const first = Promise.withResolvers();
  listed = first.promise;

  /** @param {import("./wrapper.js").Script[]} scripts */
  const onEvent = (scripts) => {
    first.resolve(scripts);
    listed = Promise.resolve(scripts);
    check();
  };
  channel.call("scripts.watch", {}, { onEvent }).catch(({ errorCode, message }) => {
    started.end({ errorCode, message });
    first.resolve(undefined);
    checkLater();
    // A host that keeps dying is left to the alarm, or to the next script that needs it.
    quickDeaths = Date.now() - since < STABLE_MS ? quickDeaths + 1 : 0;
    if (started.version && quickDeaths < QUICK_RESTARTS) setTimeout(check, RESTART_MS);
  });
  return started;
}

/** Without an open native port this worker is put to sleep, and a timer would not wake it. */
function checkLater() {
  return chrome.alarms.create({ periodInMinutes: 0.5 });
}
