// Operations that need a DOM: managing the sandboxes' frames, and writing to the clipboard.

const PING_MS = 500;

/** @type {Map<string, HTMLIFrameElement>} */
const frames = new Map();
/**
 * Opening waits for this, so that a new frame does not join a process that is about to end.
 * @type {Promise<unknown>}
 */
let closing = Promise.resolve();

/**
 * @param {string} id
 * @param {MessagePort} port
 */
export async function openSandbox(id, port) {
  await closing;
  const frame = Object.assign(document.createElement("iframe"), { src: "/sandbox/frame.html" });
  frame.sandbox.add("allow-scripts");
  frame.addEventListener("load", () => frame.contentWindow?.postMessage("start", "*", [port]), {
    once: true,
  });
  frames.set(id, document.body.appendChild(frame));
}

/**
 * All sandboxes share one process. A busy loop in one of them only stops when all frames have been removed.
 * @param {string} id
 * @param {boolean} force Whether to close the other sandboxes too if this one is stuck.
 * @returns {Promise<string[]>} The ids of the sandboxes that were closed.
 */
export function closeSandbox(id, force) {
  const closed = closing.then(async () => {
    const stuck = force && frames.size > 1 && !(await respondsToPing(frames.get(id)));
    const gone = stuck ? [...frames.keys()] : [id];
    for (const each of gone) {
      frames.get(each)?.remove();
      frames.delete(each);
    }
    return gone;
  });
  closing = closed;
  return closed;
}

/** @param {HTMLIFrameElement | undefined} frame */
function respondsToPing(frame) {
  return new Promise((resolve) => {
    if (!frame) return resolve(true);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(true);
    frame.contentWindow?.postMessage("ping", "*", [port2]);
    setTimeout(resolve, PING_MS, false);
  });
}

/**
 * This uses `execCommand`, because `navigator.clipboard` only works in a document that has the focus.
 * @param {string} text
 * @param {string} type
 */
export function copy(text, type) {
  document.oncopy = (event) => {
    event.preventDefault();
    for (const each of ["text/plain", type]) event.clipboardData?.setData(each, text);
  };
  document.execCommand("copy");
}
