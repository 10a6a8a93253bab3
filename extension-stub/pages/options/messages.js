// Displays a stored message. Its text is never parsed as HTML.

import { call } from "../host.js";
import { costText, make, problemText, tokenText } from "../view.js";
import { button, collapsible, faint, row, saveFile } from "./controls.js";

/** @typedef {unknown[]} Tree Each node is text or `[tag, detail, children]`; see host/catagent/util/markdown.py. */

const TAGS = /^(p|h[1-6]|[uo]l|li|blockquote|pre|code|em|strong|s|[bh]r|table|thead|tbody|t[rhd])$/;

/**
 * @param {Tree} tree
 * @returns {(Node | string)[]}
 */
export function treeView(tree) {
  return tree.map((node) => {
    if (typeof node === "string") return node;
    const [tag, detail, children] = /** @type {[string, string, Tree]} */ (node);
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
 * @param {FromHost.Message} message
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
  const blocks =
    typeof content === "string" ? [{ type: /** @type {const} */ ("text"), text: content }] : content;
  /** @param {Parameters<typeof attachmentView>[0]} attachment */
  const file = (attachment) => attachmentView(attachment, owner, signal);
  /** @param {FromHost.ToolCall} toolCall */
  const callView = ({ name, arguments: given, result, status, attachments = [] }) => [
    collapsible(`${name} (${status})`, () => [make("pre", {}, given), result && make("pre", {}, result)]),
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
    thinking && collapsible("Thinking", () => make("pre", {}, thinking.content)),
    role === "user"
      ? blocks.map((block) => block.type === "text" && block.text && make("div", {}, block.text))
      : treeView(tree),
    blocks.filter((block) => block.type !== "text").map(file),
    toolCalls.flatMap(callView),
    stopped && faint("This answer was stopped before it was complete."),
    problemText(error || warning),
    spent && faint(spent),
  );
}
