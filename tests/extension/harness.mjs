// Loads the extension's classic scripts into a fresh global scope, as a browser does for each world.

import { readFileSync } from "node:fs";
import { Duplex } from "node:stream";
import { createContext, runInContext } from "node:vm";
import { createInflateRaw } from "node:zlib";

export const CHANNEL = ["shared/packets.js", "shared/channel.js"];

// Built-ins that the supported browsers have and Node 20 lacks.
const POLYFILLS = `
  Promise.withResolvers ??= () => {
    const resolvers = {};
    resolvers.promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
    return resolvers;
  };
  Promise.try ??= async (run, ...args) => run(...args);
  Uint8Array.fromBase64 ??= (text) => new Uint8Array(Buffer.from(text, "base64"));
  // A TextEncoder returns arrays from Node's own scope.
  for (const { prototype } of [Uint8Array, new TextEncoder().encode("").constructor]) {
    prototype.toBase64 ??= function () { return Buffer.from(this).toString("base64"); };
  }
`;

/** Early versions of Node 20 have no "deflate-raw" format. */
class DecompressionStream {
  constructor() {
    Object.assign(this, Duplex.toWeb(createInflateRaw()));
  }
}

export const source = (file) =>
  readFileSync(new URL(`../../extension-stub/${file}`, import.meta.url), "utf8");

/** Returns a function that evaluates code in the new scope. */
export function load(files, globals = {}) {
  const context = createContext({
    ...{ AbortController, AbortSignal, ArrayBuffer, Blob, Buffer, DecompressionStream, Headers, Response },
    ...{ TextDecoder, TextEncoder, TransformStream, URL, console, fetch, queueMicrotask, setTimeout },
    ...globals,
  });
  for (const code of [POLYFILLS, ...files.map(source)]) runInContext(code, context);
  return (code) => runInContext(code, context);
}

/** Objects from another scope have other prototypes, so `deepEqual` needs a copy. */
export const plain = (value) => JSON.parse(JSON.stringify(value));

/** Resolves after all pending promise callbacks have run. */
export const settle = () => new Promise(setImmediate);

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return plain(items);
}

/** A connection that records each call, for the test to answer. `called` resolves at the first call. */
export function fakeConnection() {
  const calls = [];
  let onCalled;
  const called = new Promise((resolve) => {
    onCalled = resolve;
  });
  const call = (method, params, options = {}) =>
    new Promise((resolve, reject) => {
      calls.push({ method, params: plain(params), ...options, resolve, reject });
      onCalled();
    });
  return { calls, called, call };
}
