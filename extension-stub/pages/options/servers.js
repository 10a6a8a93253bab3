// MCP servers, and the search engine.

import { call } from "../host.js";
import { fill, make, problemText, repeat } from "../view.js";
import {
  badge,
  button,
  callConfirmed,
  card,
  cardHeader,
  collapsible,
  faint,
  form,
  page,
  select,
  switchFor,
  table,
} from "./controls.js";

/** @typedef {HostResult<"mcp.describe">[number]} Server */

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
 * @param {Server | undefined} server The server to edit, or undefined to add one.
 * @param {() => Promise<void>} redraw
 */
function serverForm(server, redraw) {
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
        hint: "A command runs on this computer, and can do anything that you can.",
      },
      {
        name: "cwd",
        label: "The command's working folder",
        value: server?.cwd,
        hint: "Relative paths start in this folder. Leave this empty to use your home folder.",
      },
      {
        name: "secrets",
        label: "Headers or environment",
        type: "lines",
        hint: `Write one on each line, such as \`Authorization: Bearer …\` or \`NAME=value\`. They are stored in your keyring.${kept}`,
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
 * @param {Server} server
 * @param {() => Promise<void>} redraw
 */
function serverCard(server, redraw) {
  const { id, name, url, command, enabled, signedIn } = server;
  const test = async () => {
    const { resources, prompts } = await call("mcp.test", { id });
    return `The server works. Resources: ${resources.join(", ") || "none"}. Prompts: ${prompts.join(", ") || "none"}.`;
  };
  /** @param {Server["tools"][number]} tool */
  const toolRow = ({ name: tool, description, mode }) => [
    make("div", {}, tool, faint(description.slice(0, 200))),
    select(tool, MODES, mode, (chosen) =>
      call("mcp.setMode", { id, tool, mode: /** @type {ToHost.ToolModeParams["mode"]} */ (chosen) }),
    ),
  ];
  const state = make("div", { className: "stack" });
  let shown = "";
  /** @param {Server} now */
  const update = (now) => {
    const key = JSON.stringify([now.problem, now.tools.map((tool) => tool.name)]);
    if (key === shown) return;
    shown = key;
    fill(
      state,
      problemText(now.problem),
      collapsible(`Tools: ${now.tools.length}`, () => table(["Tool", "Use"], now.tools.map(toolRow))),
    );
  };
  update(server);
  const element = card(
    cardHeader(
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
      collapsible("Its error output", async () =>
        make("pre", {}, (await call("mcp.log", { id })) || "The server has written no errors."),
      ),
    collapsible("Edit", () => serverForm(server, redraw)),
  );
  return { id, element, update };
}

/**
 * @param {FromHost.SearchSettings} settings
 * @param {() => Promise<unknown>} saved
 */
function searchForm({ engine, url, hasKey }, saved) {
  /** @type {[string, string][]} */
  const engines = [
    ["duckduckgo", "DuckDuckGo"],
    ["baidu", "Baidu"],
    ["searxng", "SearXNG"],
    ["brave", "Brave"],
    ["tavily", "Tavily"],
    ["none", "None (web search is off)"],
  ];
  const removed = "Web search is off until you choose an engine. Bing and Google are no longer offered.";
  return form(
    [
      {
        name: "engine",
        label: "Engine",
        choices: engines,
        value: engine,
        hint: engine === "none" ? removed : "",
      },
      {
        name: "key",
        label: "API key",
        type: "password",
        hint: hasKey ? "A key is saved. Leave this empty to keep it." : "Only Brave and Tavily need one.",
      },
      {
        name: "url",
        label: "Address",
        value: url,
        hint: "The address of your SearXNG server. For other engines, leave it empty unless you use a mirror.",
      },
    ],
    "Save the engine",
    (_, edited) => callConfirmed("setup.chooseSearch", { ...edited, shown: [engine, url] }).then(saved),
  );
}

/**
 * Why servers were left out of the latest import. It is shown once, when the page has been redrawn.
 * @type {HTMLElement[]}
 */
const skippedNotes = [];

/** @type {import("./main.js").Section} */
export async function servers({ signal, redraw }) {
  const [all, search] = await Promise.all([call("mcp.describe", {}), call("setup.search", {})]);
  const cards = all.map((server) => serverCard(server, redraw));
  repeat(1000, signal, async () => {
    for (const now of await call("mcp.describe", {})) cards.find(({ id }) => id === now.id)?.update(now);
  });
  const searching = make("div", { className: "stack" }, searchForm(search, searchSaved));
  /** Redraws the form, because changing the engine may also have removed the mirror and the key. */
  async function searchSaved() {
    const current = await call("setup.search", {});
    fill(searching, searchForm(current, searchSaved), make("p", { role: "status" }, "Saved."));
  }
  const pasting = form(
    [
      {
        name: "text",
        label: "Or paste mcpServers JSON",
        type: "lines",
        hint: "The MCP settings of VS Code, Cursor, Claude or Windsurf.",
      },
    ],
    "Add them",
    async ({ text }) => {
      const reasons = await callConfirmed("mcp.paste", { text });
      const notes = reasons.flatMap((reason) => problemText(`Skipped ${reason}`) ?? []);
      skippedNotes.push(...notes);
      await redraw();
      notes[0]?.scrollIntoView({ block: "center" });
    },
  );
  return page(
    "MCP and search",
    faint(
      "Every saved conversation can use the tools of these servers. You are asked the first time a script uses a server.",
    ),
    cards.map(({ element }) => element),
    card(cardHeader("Add a server"), serverForm(undefined, redraw), pasting, skippedNotes.splice(0)),
    card(cardHeader("Web search"), searching),
  );
}
