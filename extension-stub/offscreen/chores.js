// What takes a document: holding the sandboxes' frames, and the clipboard.

const PING_MS = 500;

/** @type {Map<string, HTMLIFrameElement>} */
const frames = new Map();
/** @type {Promise<unknown>} A new frame must not join a process that is about to be ended. */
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
 * All sandboxes share one process, and a busy loop ends only when that has no frame left.
 * @param {string} id
 * @param {boolean} force Whether to end the others too, if that is what it takes.
 * @returns {Promise<string[]>} The sandboxes that have gone.
 */
export function closeSandbox(id, force) {
  const closed = closing.then(async () => {
    const stuck = force && frames.size > 1 && !(await answers(frames.get(id)));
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
function answers(frame) {
  return new Promise((resolve) => {
    if (!frame) return resolve(true);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(true);
    frame.contentWindow?.postMessage("ping", "*", [port2]);
    setTimeout(resolve, PING_MS, false);
  });
}

/**
 * The newer clipboard API needs a document with the focus.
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
