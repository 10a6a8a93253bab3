import { call } from "../host.js";
import { fill, make } from "../view.js";
import { base64Of, button, card, faint, form, page, row, saveFile, titled } from "./controls.js";

/** @type {import("./main.js").Section} */
export async function backup() {
  const preview = make("div", { className: "stack" });
  /** @param {string[]} lines */
  const list = (lines) =>
    make(
      "ul",
      {},
      lines.map((line) => make("li", {}, line)),
    );

  /** @param {Record<string, File>} values */
  const look = async ({ file }) => {
    fill(preview);
    const data = await base64Of(file);
    const { lines, notes } = await call("setup.import", { data, confirmed: false });
    const confirm = async () => {
      const { failures } = await call("setup.import", { data, confirmed: true });
      fill(
        preview,
        failures.length && [make("p", { className: "problem" }, "These were not imported:"), list(failures)],
      );
      return `Imported ${lines.length - failures.length} of ${lines.length}.`;
    };
    fill(
      preview,
      list(lines),
      notes.map((/** @type {string} */ note) => faint(note)),
      row(button("Import these", confirm)),
    );
  };
  const save = async () =>
    saveFile(
      `catagent-${new Date().toLocaleDateString("sv")}.zip`,
      Uint8Array.fromBase64(await call("setup.export", {})),
    );
  return page(
    "Backup",
    card(
      titled("Export", button("Save a backup", save)),
      faint(
        "It holds your scripts, skills, conversations, files and settings, and nothing from your keyring.",
      ),
    ),
    card(
      titled("Import"),
      form(
        [
          {
            name: "file",
            label: "A backup of catagent or ScriptCat",
            type: "file",
            more: { accept: ".zip" },
          },
        ],
        "Look inside",
        look,
      ),
      preview,
    ),
  );
}
