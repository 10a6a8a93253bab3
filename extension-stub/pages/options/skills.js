import { call } from "../host.js";
import { make } from "../view.js";
import { base64Of, button, card, cardHeader, collapsible, faint, form, page, switchFor } from "./controls.js";

/** @typedef {FromHost.SkillSetting} Setting */

/**
 * @param {string} name
 * @param {Setting[]} settings
 */
function settingsForm(name, settings) {
  /** @type {(setting: Setting) => import("./controls.js").Field} */
  const fieldOf = ({ key, field, secret, saved, hidden }) => ({
    name: key,
    label: field.title + (field.required ? " (required)" : ""),
    type: secret ? "password" : field.type === "switch" ? "checkbox" : "text",
    choices:
      !secret && field.type === "select" && field.values
        ? [...new Set(["", ...field.values, String(saved ?? field.default ?? "")])]
        : undefined,
    value: secret ? "" : (saved ?? field.default),
    hint: hidden ? "A value is saved in your keyring. Leave this empty to keep it." : undefined,
  });
  const secrets = settings.filter(({ secret }) => secret).map(({ key }) => key);
  /** @param {[string, Setting["saved"]][]} changes */
  const store = async (changes) => {
    await call("skills.configure", { name, changes: Object.fromEntries(changes) });
    for (const input of element.querySelectorAll("input")) if (input.type === "password") input.value = "";
    return "Saved.";
  };
  /** @param {Record<string, Setting["saved"]>} values */
  const save = (values) =>
    store(
      Object.entries(values)
        .filter(([key, value]) => value !== "" || !secrets.includes(key))
        .map(([key, value]) => [key, value === "" ? null : value]),
    );
  const forget = () => store(secrets.map((key) => [key, null]));
  const fields = settings.map(fieldOf);
  const element = form(
    fields,
    "Save the settings",
    (_, edited) => save(edited),
    secrets.length ? { "Forget its secrets": forget } : {},
  );
  return element;
}

/** @type {import("./main.js").Section} */
export async function skills({ redraw }) {
  /** @param {FromHost.SkillDetails} skill */
  const skillCard = ({ name, description, version, url, enabled, scripts, references, settings }) => {
    const check = async () => {
      const newer = await call("skills.update", { name, install: false });
      if (!newer) return "It is up to date.";
      return checking.replaceWith(
        button(`Update to ${newer}`, () => call("skills.update", { name, install: true }).then(redraw)),
      );
    };
    const checking = button("Check for an update", check);
    const facts = [
      version && `Version ${version}`,
      scripts.length && `Scripts: ${scripts.join(", ")}`,
      references && `References: ${references}`,
    ];
    return card(
      cardHeader(
        name,
        url && version && checking,
        button(
          "Remove",
          () => call("skills.delete", { name }).then(redraw),
          `Remove ${name} with its settings?`,
        ),
        switchFor(name, enabled, (on) => call("skills.switch", { name, enabled: on })),
      ),
      make("p", {}, description),
      faint(facts.filter(Boolean).join(" · ")),
      settings.length && collapsible("Settings", () => settingsForm(name, settings)),
    );
  };
  const fromUrl = form(
    [{ name: "url", label: "Address of a SKILL.cat.md or a ZIP" }],
    "Install from the address",
    (values) => call("skills.add", values).then(redraw),
  );
  const fromFile = form(
    [{ name: "file", label: "Or a file", type: "file", more: { accept: ".zip,.md" } }],
    "Install the file",
    async ({ file }) => call("skills.add", { data: await base64Of(file) }).then(redraw),
  );
  return page(
    "Skills",
    (await call("skills.describe", {})).map(skillCard),
    card(cardHeader("Add a skill"), fromUrl, fromFile),
  );
}
