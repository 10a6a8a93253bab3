// Keeps the host running and its scripts registered, and reports any problem with either.

import "../shared/packets.js";
import "../shared/channel.js";
import { Host } from "./host.js";
import { register, userScriptsAllowed } from "./registry.js";
import { SERVICES } from "./services.js";

/**
 * @typedef {object} Status
 * @property {string} [hostVersion]
 * @property {string} [hostProblem]
 * @property {boolean} allowed Whether the user has allowed user scripts.
 * @property {Awaited<ReturnType<typeof register>>} [scripts] Set once the scripts are registered.
 */

const RESTART_MS = 500;
const QUICK_RESTARTS = 5;
const STABLE_MS = 10_000;

/** @type {Host | undefined} */
let host;
/** @type {CatagentChannel} */
let channel;
let quickCrashes = 0;
/**
 * The host's latest list of scripts, or undefined if it failed before sending one.
 * @type {Promise<FromHost.Registration[] | undefined>}
 */
let listed = Promise.resolve(undefined);
/** @type {{from?: unknown, outcomes?: Status["scripts"]}} */
let registered = {};
/** @type {Promise<unknown>} */
let checking = Promise.resolve();

/** Returns the running host, and starts one if necessary. */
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
 * Starts the host and registers the scripts if necessary, and returns the status. Checks never overlap.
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
    (packets) => connection.send(packets),
    (method, params, signal, parent) =>
      SERVICES[method]?.(params, signal, started, (name, given, ending) => {
        signal.throwIfAborted();
        return own.call(name, given, { parent, signal: ending });
      }),
  );
  channel = own;
  const connection = started.open({ kind: "background", firefox: !chrome.offscreen }, channel);
  const first = Promise.withResolvers();
  listed = first.promise;

  /** @param {FromHost.Registration[]} scripts */
  const onEvent = (scripts) => {
    first.resolve(scripts);
    listed = Promise.resolve(scripts);
    check();
  };
  channel.call("scripts.watch", {}, { onEvent }).catch(({ errorCode, message }) => {
    started.end({ errorCode, message });
    first.resolve(undefined);
    checkLater();
    // If the host keeps crashing, stop restarting it at once. The alarm or a script's next call will retry.
    quickCrashes = Date.now() - since < STABLE_MS ? quickCrashes + 1 : 0;
    if (started.version && quickCrashes < QUICK_RESTARTS) setTimeout(check, RESTART_MS);
  });
  return started;
}

/**
 * This uses an alarm, because the worker is suspended when it has no native port and a timer would not wake
 * it.
 */
function checkLater() {
  return chrome.alarms.create({ periodInMinutes: 0.5 });
}
