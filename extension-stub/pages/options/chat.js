// One conversation: its messages as they arrive, and a field for sending the next one.

import { call } from "../host.js";
import { fill, make, repeat } from "../view.js";
import { button, faint, row, runAndReport, saveFile, select } from "./controls.js";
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
    runAndReport(submit, async () => {
      const typed = text.value;
      text.value = "";
      await send(typed).catch((error) => {
        if (error.usage) return; // The turn started, so the conversation already shows the message and the error.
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
    models.map(({ id, name }) => [id, name]),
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
  const hint = faint(
    "Conversations that you start here can use all skills and tools. You are asked before they use a site.",
  );
  return [
    row(make("h2", { className: "grow" }, "New conversation"), model),
    make("div", { className: "messages" }, hint),
    composer(send),
  ];
}

/**
 * Shows the reply that is being streamed, until it has been stored.
 * @param {Target} target
 * @param {HTMLElement} place
 * @param {AbortSignal} signal
 * @param {(change: () => void) => void} keepScrolledToEnd
 */
async function follow(target, place, signal, keepScrolledToEnd) {
  let round = { content: "", thinking: "" };
  let drawn = "";
  /** @param {HostEvent<"conversation.attach">} events */
  const onEvent = (events) => {
    for (const event of events) {
      const current = event.type === "sync" ? event.streamingMessage : undefined;
      if (current?.toolCalls.every(({ status }) => status === "pending"))
        round = { thinking: "", ...current };
      if (event.type === "content_delta") round.content += event.content;
      if (event.type === "thinking_delta") round.thinking += event.content;
      if (event.type === "tool_update" || event.type === "new_message") round = { content: "", thinking: "" };
    }
  };
  const ended = new AbortController();
  repeat(60, AbortSignal.any([signal, ended.signal]), async () => {
    const { content, thinking } = round;
    if (drawn === thinking + content) return;
    drawn = thinking + content;
    const [tree = []] = await call("conversations.render", { texts: [content] });
    if (!ended.signal.aborted)
      keepScrolledToEnd(() => fill(place, thinking && faint(thinking), treeView(tree)));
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
  /**
   * Unchanged messages keep their elements, so that expanded sections stay open.
   * @type {Map<string, Node>}
   */
  let views = new Map();
  let [count, shown, following] = [PAGE, "", false];

  /** @param {() => void} change */
  const keepScrolledToEnd = (change) => {
    const atEnd = messages.scrollTop + messages.clientHeight >= messages.scrollHeight - 40;
    change();
    if (atEnd) requestAnimationFrame(() => messages.scrollTo(0, messages.scrollHeight));
  };

  const refresh = async () => {
    const state = await call("conversations.state", target);
    stop.hidden = !state.running;
    if (state.running && !following) {
      following = true;
      follow(target, live, signal, keepScrolledToEnd).then(() => {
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
      read.messages.map((message, index) => {
        const key = `${message.id} ${message.toolCalls?.map(({ status }) => status)}`;
        return [key, views.get(key) ?? messageView(message, read.trees[index] ?? [], target.owner, signal)];
      }),
    );
    const earlier = () => {
      count += PAGE;
      return refresh();
    };
    keepScrolledToEnd(() => {
      fill(stored, read.earlier && button("Earlier messages", earlier), [...views.values()]);
      if (!state.running) fill(live);
    });
  };

  const rename = async () => {
    const wanted = prompt("Title", title.textContent ?? "");
    if (wanted !== null) await call("conversations.rename", { ...target, title: wanted });
  };
  /** @type {(format: "md" | "json") => () => Promise<void>} */
  const exporting = (format) => async () =>
    saveFile(`${title.textContent}.${format}`, await call("conversations.export", { ...target, format }));
  const actions = [
    button("Rename", rename),
    button("Export Markdown", exporting("md")),
    button("Export JSON", exporting("json")),
    button(
      "Delete",
      () => call("conversations.delete", target).then(() => changed(true)),
      "Delete this conversation? This cannot be undone.",
    ),
  ];
  await refresh();
  repeat(POLL_MS, signal, refresh);
  const send = (/** @type {string} */ content) =>
    call("conversation.chat", { ...target, prompt: { content } });
  return [make("div", {}, title, about), row(actions), messages, composer(send, stop)];
}
