// A stored message as it is shown. Its text is only ever text.

import { call } from "../host.js";
import { costText, make, tokenText } from "../view.js";
import { button, faint, folded, row, saveFile } from "./controls.js";

/** @typedef {(string | [string, string, Tree])[]} Tree See host/catagent/util/markdown.py. */

const TAGS = /^(p|h[1-6]|[uo]l|li|blockquote|pre|code|em|strong|s|[bh]r|table|thead|tbody|t[rhd])$/;

/**
 * @param {Tree} tree
 * @returns {(Node | string)[]}
 */
export function treeView(tree) {
  return tree.map((node) => {
    if (typeof node === "string") return node;
    const [tag, detail, children] = node;
    if (tag === "a")
      return make(
        "a",
        { href: detail, title: detail, target: "_blank", rel: "noreferrer" },
        treeView(children),
      );
    return make(
      /** @type {"ol"} */ (TAGS.test(tag) ? tag : "span"),
      detail ? { start: Number(detail) } : {},
      treeView(children),
    );
  });
}

/**
 * @param {{type: string, attachmentId: string, name?: string}} attachment
 * @param {string} owner
 * @param {AbortSignal} signal
 */
function attachmentView({ type, attachmentId, name = attachmentId }, owner, signal) {
  const load = async () => {
    const { data, mimeType } = await call("files.read", { id: owner, path: `uploads/${attachmentId}` });
    return new Blob([Uint8Array.fromBase64(data)], { type: mimeType });
  };
  if (type !== "image") return row(button(`Save ${name}`, async () => saveFile(name, await load())));
  const image = make("img", { alt: name });
  load().then(
    (blob) => {
      image.src = URL.createObjectURL(blob);
      signal.addEventListener("abort", () => URL.revokeObjectURL(image.src));
    },
    () => image.replaceWith(faint(`${name} is no longer in the workspace.`)),
  );
  return image;
}

/**
 * @param {any} message
 * @param {Tree} tree
 * @param {string} owner
 * @param {AbortSignal} signal
 */
export function messageView(
  { role, content, thinking, toolCalls = [], error, warning, usage, stopped },
  tree,
  owner,
  signal,
) {
  /** @type {any[]} */
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  /** @param {any} attachment */
  const file = (attachment) => attachmentView(attachment, owner, signal);
  /** @param {any} made */
  const callView = ({ name, arguments: given, result, status, attachments = [] }) => [
    folded(`${name} (${status})`, () => [make("pre", {}, given), result && make("pre", {}, result)]),
    ...attachments.map(file),
  ];
  const spent =
    usage &&
    usage.inputTokens + usage.outputTokens > 0 &&
    [
      `${tokenText(usage.inputTokens, usage.estimated)} tokens in`,
      `${tokenText(usage.outputTokens, usage.estimated)} out`,
      costText(usage.cost ?? 0, { unpriced: usage.cost === undefined, estimated: usage.estimated }),
    ].join(", ");
  return make(
    "article",
    { className: `message ${role}` },
    thinking && folded("Thinking", () => make("pre", {}, thinking.content)),
    role === "user" ? blocks.map(({ text }) => text && make("div", {}, text)) : treeView(tree),
    blocks.filter(({ type }) => type !== "text").map(file),
    toolCalls.flatMap(callView),
    stopped && faint("This answer was stopped before it was complete."),
    (error || warning) && make("p", { className: "problem" }, error || warning),
    spent && faint(spent),
  );
}
