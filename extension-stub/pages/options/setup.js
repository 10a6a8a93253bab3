// The set-up checklist. It updates itself, and shows how to fix each check that fails.

import { call, status } from "../host.js";
import { fill, make, repeat, withCode } from "../view.js";
import { button, card, faint, page, row } from "./controls.js";
import { quickModels, testModel } from "./models.js";

/** @typedef {import("./controls.js").Child} Child */

/** One line of the checklist. It is redrawn only when its text changes. */
function item() {
  const body = make("div", { className: "stack" }, make("div", { className: "row check" }, "Checking…"));
  let shown = "";
  /** @type {(ok: boolean | undefined, text: string, fix?: () => Child | Child[]) => void} */
  const show = (ok, text, fix) => {
    if (shown === text) return;
    shown = text;
    fill(
      body,
      make(
        "div",
        { className: "row check", "data-ok": ok },
        make("span", { className: "grow" }, withCode(text)),
      ),
      fix?.(),
    );
  };
  return { element: card(body), show };
}

function allowUserScripts() {
  if (chrome.runtime.getManifest().optional_permissions) {
    return row(
      button("Allow user scripts", () => chrome.permissions.request({ permissions: ["userScripts"] })),
    );
  }
  const details = () => chrome.tabs.create({ url: `chrome://extensions/?id=${chrome.runtime.id}` });
  return [
    faint("Open the extension's details, and turn on “Allow User Scripts”."),
    row(button("Open the extension's details", details)),
  ];
}

/** @type {import("./main.js").Section} */
export async function setup({ signal }) {
  const items = {
    host: item(),
    versions: item(),
    allowed: item(),
    keyring: item(),
    model: item(),
    scripts: item(),
  };
  const ours = chrome.runtime.getManifest().version;
  // Checking the keyring can show its unlock prompt, so skip it when this page is about to redirect.
  let keyringChecked = location.search.includes("then=");

  const checkKeyring = async () => {
    keyringChecked = true;
    const { ok, detail, remedy } = await call("setup.keyring", {});
    items.keyring.show(ok, `${detail} ${remedy}`, () => !ok && row(button("Check again", checkKeyring)));
  };

  const checkModel = async () => {
    const { models, embedded } = await call("models.describe", {});
    const [first] = models;
    if (!first) items.model.show(false, "No model is set up yet.", () => quickModels(embedded, checkModel));
    else {
      const ok = first.answered;
      const text = `Your default model, ${first.name}, ${ok ? "has answered" : "has not answered yet, or its last attempt failed"}.`;
      items.model.show(ok, text, () =>
        row(
          button("Test it", () => testModel(first.id)),
          make("a", { href: "#conversations" }, "Chat"),
        ),
      );
    }
  };

  repeat(700, signal, async () => {
    const now = await status();
    if (!now) return;
    const { hostProblem, hostVersion, allowed, scripts = [] } = now;
    items.host.show(
      !hostProblem,
      hostProblem
        ? "The host cannot be reached. Run `catagent doctor` in a terminal to find out why."
        : "The host is running.",
    );
    items.allowed.show(
      allowed,
      `User scripts are ${allowed ? "allowed" : "not allowed yet"}.`,
      () => !allowed && allowUserScripts(),
    );
    const problems = scripts
      .filter(({ problem }) => problem)
      .map(({ name, problem }) => `${name} cannot run. ${problem}`);
    const count = scripts.length
      ? `Scripts ready to run: ${scripts.length}.`
      : "No script is installed and enabled yet. To install one, open a link to a .user.js file.";
    items.scripts.show(problems.length ? false : !!scripts.length || undefined, problems.join(" ") || count);
    if (hostProblem || !hostVersion) return;
    const same = hostVersion === ours;
    const versions = same
      ? `Host and extension are both version ${ours}.`
      : `The host is version ${hostVersion}, and the extension ${ours}. Update the older one.`;
    items.versions.show(
      same,
      versions,
      () => !same && row(button("Reload the extension", () => chrome.runtime.reload())),
    );
    if (!keyringChecked) {
      checkKeyring().catch(() => {
        keyringChecked = false;
      });
    }
    await checkModel();
  });
  return page(
    "Set-up",
    Object.values(items).map(({ element }) => element),
  );
}
