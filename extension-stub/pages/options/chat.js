// One conversation: its messages as they come, and a field to go on with it.

import { call } from "../host.js";
import { fill, make, repeat } from "../view.js";
import { attempt, button, faint, row, saveFile, select } from "./controls.js";
import { messageView, treeView } from "./messages.js";

/** @typedef {{owner: string, id: string}} Target */

const POLL_MS = 300;
const PAGE = 100;

/**
 * @param {(text: string) => Promise<unknown>} send
 * @param {Node[]} more
 */
function composer(send, ...more) {
  const text = make("textarea", {
    className: "grow",
    rows: 2,
    placeholder: "Message",
    "aria-label": "Message",
  });
  const submit = make("button", { className: "primary" }, "Send");
  submit.onclick = () =>
    attempt(submit, async () => {
      const typed = text.value;
      text.value = "";
      await send(typed).catch((error) => {
        if (error.usage) return; // The turn began, so the message and its failure are in the conversation.
        text.value ||= typed;
        throw error;
      });
    });
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit.click();
  };
  return row(text, submit, more);
}

/** @param {(id: string) => Promise<void>} made */
export async function newChat(made) {
  const { models } = await call("models.describe", {});
  const model = select(
    "Model",
    models.map((/** @type {any} */ { id, name }) => [id, name]),
    undefined,
  );
  /** @param {string} content */
  const send = async (content) => {
    const { id } = await call("conversation.create", {
      model: model.value,
      skills: "auto",
      background: true,
    });
    await new Promise((onEvent, reject) => {
      call("conversation.chat", { id, prompt: { content }, stream: true }, { onEvent }).catch(reject);
    });
    await made(id);
  };
  const hint = faint("Your own conversations have all skills and tools, and ask before they touch a site.");
  return [
    row(make("h2", { className: "grow" }, "New conversation"), model),
    make("div", { className: "messages" }, hint),
    composer(send),
  ];
}

/**
 * Shows the round under way, until it is stored.
 * @param {Target} target
 * @param {HTMLElement} place
 * @param {AbortSignal} signal
 * @param {(change: () => void) => void} keepingEnd
 */
async function follow(target, place, signal, keepingEnd) {
  let round = { content: "", thinking: "" };
  let drawn = "";
  /** @param {any[]} events */
  const onEvent = (events) => {
    for (const event of events) {
      const { type, content, streamingMessage: sofar } = event;
      if (sofar?.toolCalls.every((/** @type {any} */ { status }) => status === "pending"))
        round = { thinking: "", ...sofar };
      if (type === "content_delta") round.content += content;
      if (type === "thinking_delta") round.thinking += content;
      if (type === "tool_update" || type === "new_message") round = { content: "", thinking: "" };
    }
  };
  const ended = new AbortController();
  repeat(60, AbortSignal.any([signal, ended.signal]), async () => {
    const { content, thinking } = round;
    if (drawn === thinking + content) return;
    drawn = thinking + content;
    const [tree] = await call("conversations.render", { texts: [content] });
    if (!ended.signal.aborted) keepingEnd(() => fill(place, thinking && faint(thinking), treeView(tree)));
  });
  await call("conversation.attach", target, { onEvent, signal }).catch(() => {});
  ended.abort();
}

/**
 * @param {Target} target
 * @param {AbortSignal} signal
 * @param {(gone: boolean) => void} changed
 */
export async function chat(target, signal, changed) {
  const [title, about] = [make("h2", { className: "grow" }), faint()];
  const [stored, live] = [make("div"), make("div", { className: "message" })];
  const messages = make("div", { className: "messages", tabIndex: 0, role: "log" }, stored, live);
  const stop = button("Stop", () => call("conversations.stop", target));
  /** @type {Map<string, Node>} Unchanged messages stay as they are, with what the user has unfolded. */
  let views = new Map();
  let [count, shown, following] = [PAGE, "", false];

  /** @param {() => void} change */
  const keepingEnd = (change) => {
    const atEnd = messages.scrollTop + messages.clientHeight >= messages.scrollHeight - 40;
    change();
    if (atEnd) requestAnimationFrame(() => messages.scrollTo(0, messages.scrollHeight));
  };

  const refresh = async () => {
    const state = await call("conversations.state", target);
    stop.hidden = !state.running;
    if (state.running && !following) {
      following = true;
      follow(target, live, signal, keepingEnd).then(() => {
        following = false;
      });
    }
    if (shown === JSON.stringify([state, count])) return;
    const read = await call("conversations.read", { ...target, count });
    shown = JSON.stringify([state, count]);
    if (title.textContent !== state.title) changed(false);
    title.textContent = state.title;
    about.textContent = `${read.owner} · ${read.model}`;
    views = new Map(
      read.messages.map((/** @type {any} */ message, /** @type {number} */ index) => {
        const key = `${message.id} ${message.toolCalls?.map((/** @type {any} */ { status }) => status)}`;
        return [key, views.get(key) ?? messageView(message, read.trees[index], target.owner, signal)];
      }),
    );
    const earlier = () => {
      count += PAGE;
      return refresh();
    };
    keepingEnd(() => {
      fill(stored, read.earlier && button("Earlier messages", earlier), [...views.values()]);
      if (!state.running) fill(live);
    });
  };

  const rename = async () => {
    const wanted = prompt("Title", title.textContent ?? "");
    if (wanted !== null) await call("conversations.rename", { ...target, title: wanted });
  };
  /** @type {(format: string) => () => Promise<void>} */
  const exporting = (format) => async () =>
    saveFile(`${title.textContent}.${format}`, await call("conversations.export", { ...target, format }));
  const actions = [
    button("Rename", rename),
    button("Export Markdown", exporting("md")),
    button("Export JSON", exporting("json")),
    button(
      "Delete",
      () => call("conversations.delete", target).then(() => changed(true)),
      "Delete this conversation for good?",
    ),
  ];
  await refresh();
  repeat(POLL_MS, signal, refresh);
  const send = (/** @type {string} */ content) =>
    call("conversation.chat", { ...target, prompt: { content } });
  return [make("div", {}, title, about), row(actions), messages, composer(send, stop)];
}
