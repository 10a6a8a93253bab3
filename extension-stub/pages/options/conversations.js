// The list of all conversations, next to the one that is open.

import { call } from "../host.js";
import { fill, make, problemText } from "../view.js";
import { chat, newChat } from "./chat.js";
import { button, cardHeader, faint, formatTime, hashFor, outcome, runAndReport } from "./controls.js";

const PAGE = 50;
let query = "";

/** @type {import("./main.js").Section} */
export async function conversations({ path: [owner, id], signal }) {
  const listed = make("div", { className: "listed" });
  let searching = new AbortController();
  let closing = new AbortController();
  const detail = make("div");

  /** @type {(owner?: string, id?: string) => Promise<void>} */
  const open = async (owner, id) => {
    closing.abort();
    closing = new AbortController();
    const opened = AbortSignal.any([signal, closing.signal]);
    history.replaceState(null, "", owner && id ? hashFor("conversations", owner, id) : "#conversations");
    for (const link of listed.querySelectorAll("a"))
      link.ariaCurrent = link.hash === location.hash ? "true" : null;
    const changed = (/** @type {boolean} */ gone) =>
      void search().then(
        () => (gone ? open() : undefined),
        () => {},
      );
    const view = owner && id ? chat({ owner, id }, opened, changed) : newChat((made) => open("user", made));
    const parts = await view.catch((error) => [problemText(error.message)]);
    if (!opened.aborted) fill(detail, parts, outcome());
  };

  /** @type {(skip?: number) => Promise<void>} */
  const search = async (skip = 0) => {
    searching.abort();
    searching = new AbortController();
    const { signal: current } = searching;
    const answer = await call("conversations.search", { query, skip }, { signal: current }).catch((error) => {
      if (!current.aborted) throw error;
    });
    if (!answer || current.aborted) return;
    const links = answer.found.map(({ owner, id, title, updatetime, snippet }) => {
      const link = make(
        "a",
        { href: hashFor("conversations", owner, id) },
        title,
        faint(`${answer.names[owner]} · ${formatTime(updatetime)}`),
        snippet && faint(snippet),
      );
      link.ariaCurrent = link.hash === location.hash ? "true" : null;
      link.onclick = (event) => {
        event.preventDefault();
        open(owner, id);
      };
      return link;
    });
    const kept = skip ? [...listed.querySelectorAll("a")] : [];
    const more = links.length === PAGE && button("More", () => search(skip + PAGE));
    fill(
      listed,
      kept,
      links,
      more,
      !skip && !links.length && faint(query ? "Nothing was found." : "No conversations yet."),
    );
  };

  const input = make("input", {
    type: "search",
    value: query,
    placeholder: "Search",
    "aria-label": "Search conversations",
  });
  input.oninput = () => {
    query = input.value;
    runAndReport(input, search);
  };
  await Promise.all([search(), open(owner, id)]);
  const heading = cardHeader(
    "",
    button("New", () => open()),
  );
  heading.firstChild?.replaceWith(make("h1", { className: "grow" }, "Conversations"));
  return make("div", { className: "split" }, make("div", {}, heading, input, outcome(), listed), detail);
}
