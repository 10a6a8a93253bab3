// MCP servers, and the search engine.

import { call } from "../host.js";
import { fill, make, repeat } from "../view.js";
import {
  badge,
  button,
  callConfirmed,
  card,
  faint,
  folded,
  form,
  page,
  select,
  switchFor,
  table,
  titled,
} from "./controls.js";

/** @type {[string, string][]} */
const MODES = [
  ["on", "On"],
  ["ask", "Ask every time"],
  ["off", "Off"],
];

/** @param {string[]} words */
const commandLine = (words) =>
  words
    .map((word) => (/^[\w@%+=:,./\\-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`))
    .join(" ");

/**
 * @param {any} server The one to change, if any.
 * @param {() => Promise<void>} redraw
 */
function serverForm(server, redraw) {
  /** @type {string[]} */
  const saved = server?.secretNames ?? [];
  const kept = saved.length
    ? ` Already saved: ${saved.join(", ")}. These are kept unless the URL, command or folder changes.`
    : "";
  return form(
    [
      { name: "name", label: "Name", value: server?.name },
      {
        name: "where",
        label: "URL or command",
        value: server && (server.url || commandLine(server.command)),
        hint: "A command runs on this computer, with all your rights.",
      },
      {
        name: "cwd",
        label: "The command's working folder",
        value: server?.cwd,
        hint: "Relative paths start here. Leave it empty for your home folder.",
      },
      {
        name: "secrets",
        label: "Headers or environment",
        type: "lines",
        hint: `One a line: \`Authorization: Bearer …\` or \`NAME=value\`. They go into your keyring.${kept}`,
      },
      ...saved.map((name) => ({
        name: `forget ${name}`,
        label: `Forget ${name}`,
        type: /** @type {const} */ ("checkbox"),
      })),
    ],
    "Save the server",
    (values, { name, where, cwd }) =>
      callConfirmed("mcp.save", {
        id: server?.id ?? "",
        name,
        where,
        cwd,
        secrets: values.secrets,
        forget: saved.filter((secret) => values[`forget ${secret}`]),
        shown: server && [server.url, server.command, server.cwd],
      }).then(redraw),
  );
}

/**
 * @param {any} server
 * @param {() => Promise<void>} redraw
 */
function serverCard(server, redraw) {
  const { id, name, url, command, enabled, problem, tools, signedIn } = server;
  const test = async () => {
    const { resources, prompts } = await call("mcp.test", { id });
    return `It answers. Resources: ${resources.join(", ") || "none"}. Prompts: ${prompts.join(", ") || "none"}.`;
  };
  /** @param {any} tool */
  const toolRow = ({ name: tool, description, mode }) => [
    make("div", {}, tool, faint(description.slice(0, 200))),
    select(tool, MODES, mode, (chosen) => call("mcp.setMode", { id, tool, mode: chosen })),
  ];
  const state = make("div", { className: "stack" });
  let shown = "";
  /** @param {any} now */
  const update = (now) => {
    const key = JSON.stringify([now.problem, now.tools.map((/** @type {any} */ tool) => tool.name)]);
    if (key === shown) return;
    shown = key;
    fill(
      state,
      now.problem && make("p", { className: "problem" }, now.problem),
      folded(`Tools: ${now.tools.length}`, () => table(["Tool", "Use"], now.tools.map(toolRow))),
    );
  };
  update({ problem, tools });
  const element = card(
    titled(
      name,
      signedIn && badge("signed in"),
      url && button("Sign in", () => call("mcp.signIn", { id }).then(redraw)),
      button("Test", test),
      button("Remove", () => call("mcp.remove", { id }).then(redraw), `Remove ${name} with its secrets?`),
      switchFor(name, enabled, (on) => call("mcp.switch", { id, enabled: on })),
    ),
    faint(url || commandLine(command), server.cwd && ` · in ${server.cwd}`),
    state,
    !url &&
      folded("Its error output", async () =>
        make("pre", {}, (await call("mcp.log", { id })) || "It has written none."),
      ),
    folded("Edit", () => serverForm(server, redraw)),
  );
  return { id, element, update };
}

/**
 * @param {any} choice
 * @param {() => Promise<unknown>} saved
 */
function searchForm({ engine, url, engineId, hasKey }, saved) {
  /** @type {[string, string][]} */
  const engines = [
    ["duckduckgo", "DuckDuckGo"],
    ["bing", "Bing"],
    ["baidu", "Baidu"],
    ["google", "Google Custom Search"],
  ];
  return form(
    [
      { name: "engine", label: "Engine", choices: engines, value: engine },
      { name: "engineId", label: "Google's engine id", value: engineId, folded: true },
      {
        name: "key",
        label: "Google's API key",
        type: "password",
        hint: hasKey ? "One is saved. Leave this empty to keep it." : "",
        folded: true,
      },
      { name: "url", label: "A mirror's address", value: url, folded: true },
    ],
    "Save the engine",
    (_, edited) => callConfirmed("setup.chooseSearch", { ...edited, shown: [engine, url] }).then(saved),
  );
}

/** @type {import("./main.js").Section} */
export async function servers({ signal, redraw }) {
  /** @type {[any[], object]} */
  const [all, search] = await Promise.all([call("mcp.describe", {}), call("setup.search", {})]);
  const cards = all.map((server) => serverCard(server, redraw));
  repeat(1000, signal, async () => {
    for (const now of await call("mcp.describe", {})) cards.find(({ id }) => id === now.id)?.update(now);
  });
  const searching = make("div", { className: "stack" }, searchForm(search, searchSaved));
  /** The form is drawn again, because a change of engine may also have removed the mirror and the key. */
  async function searchSaved() {
    const current = await call("setup.search", {});
    fill(searching, searchForm(current, searchSaved), make("p", { role: "status" }, "Saved."));
  }
  const pasting = form(
    [{ name: "text", label: "Or paste mcpServers JSON", type: "lines" }],
    "Add them",
    (values) => callConfirmed("mcp.paste", values).then(redraw),
  );
  return page(
    "MCP and search",
    faint(
      "The tools of these servers join every persistent conversation. You are asked the first time a script uses a server.",
    ),
    cards.map(({ element }) => element),
    card(titled("Add a server"), serverForm(undefined, redraw), pasting),
    card(titled("Web search"), searching),
  );
}
