import { call } from "../host.js";
import { count, fill, make } from "../view.js";
import {
  badge,
  button,
  callConfirmed,
  card,
  faint,
  folded,
  form,
  page,
  row,
  select,
  titled,
} from "./controls.js";

/** @param {string} id */
export async function testModel(id) {
  const { text, seconds } = await call("models.test", { id });
  return `It answered in ${seconds.toFixed(1)} s: ${text}`;
}

/**
 * Buttons that each add a model, and try it.
 * @param {{recommended: string, tiny: string}} embedded
 * @param {() => Promise<unknown>} added
 */
export function quickModels(embedded, added) {
  /** @type {(label: string, add: () => Promise<string>) => Node} */
  const adding = (label, add) => button(label, async () => testModel(await add()).finally(added));
  /** @type {(model: string) => () => Promise<string>} */
  const embed = (model) => async () => {
    const { models } = await call("models.describe", {});
    const isNew = !models.some((/** @type {any} */ { id }) => id === model);
    await callConfirmed("models.save", { fields: { id: model, provider: "local", model }, new: isNew });
    return model;
  };
  const servers = Object.entries({ ollama: "Ollama", lmstudio: "LM Studio", llamacpp: "llama.cpp" });
  return [
    faint("Add a server that is running on this computer:"),
    row(servers.map(([provider, label]) => adding(label, () => call("models.addNearby", { provider })))),
    faint("Or download a model from Hugging Face, for the host to run itself:"),
    row(
      adding("Qwen3 (4 GB)", embed(embedded.recommended)),
      adding("SmolLM2 (270 MB, only to try it)", embed(embedded.tiny)),
    ),
    make("a", { href: "#models/new" }, "Or use OpenAI, Anthropic, Gemini or another provider"),
  ];
}

/**
 * @param {{presets: Record<string, string>, abilities: string[]}} known
 * @param {any} model The one to change, if any.
 * @param {(warnings: string[]) => unknown} saved
 */
function modelForm({ presets, abilities }, model, saved) {
  const { chosen = {}, body = {}, key = "none" } = model ?? {};
  const names = make("datalist", { id: crypto.randomUUID() });
  const rates = chosen.prices?.[0];
  const verdicts = { can: true, cannot: false };
  /** @type {string[]} */
  const savedHeaders = model?.headers ?? [];
  /**
   * @param {Record<string, any>} values
   * @param {Record<string, any>} edited
   */
  const requestOf = (values, edited) => {
    const { header = "", ...given } = model ? edited : values;
    /** @param {string} verdict */
    const abilitiesThat = (verdict) => abilities.filter((name) => given[name] === verdict);
    const isSetting = (/** @type {string} */ name) =>
      !abilities.includes(name) && !name.startsWith("forget ");
    const fields = {
      ...Object.fromEntries(Object.entries(given).filter(([name]) => isSetting(name))),
      // The provider and the address are saved together, so that the result is what the form shows.
      ...(("provider" in given || "url" in given) && { provider: values.provider, url: values.url }),
      id: values.id || values.model.trim().replace(/[^\w.:/@+-]/g, "-") || "model",
      can: abilitiesThat("can"),
      cannot: abilitiesThat("cannot"),
      detect: abilitiesThat(""),
      header: header.split("\n").filter((/** @type {string} */ line) => line.trim()),
      remove_header: savedHeaders.filter((name) => given[`forget ${name}`]),
    };
    return { fields, new: !model, shown: model && [model.provider, model.url] };
  };
  /** @type {import("./controls.js").Field[]} */
  const fields = [
    { name: "provider", label: "Provider", choices: Object.keys(presets), value: model?.provider },
    {
      name: "url",
      label: "Address",
      value: model?.url,
      hint: "Leave it empty for the provider's usual one.",
    },
    {
      name: "key",
      label: "API key",
      type: "password",
      hint:
        key === "keyring"
          ? "One is saved. Leave this empty to keep it. Another provider or server needs a key of its own."
          : "It goes into your OS keyring, and is never shown again.",
    },
    { name: "model", label: "Model", value: model?.model },
    {
      name: "id",
      label: "Id",
      value: model?.id,
      hint: "What scripts call it. By default, the model's name.",
      more: { readOnly: !!model },
    },
    {
      name: "context_window",
      label: "Context window, in tokens",
      value: chosen.context_window,
      folded: true,
    },
    { name: "max_tokens", label: "Longest answer, in tokens", value: model?.maxTokens, folded: true },
    {
      name: "price",
      label: "Price",
      value: rates && `${rates.input}/${rates.output}`,
      hint: "Dollars per million tokens in and out, like `0.25/2`.",
      folded: true,
    },
    {
      name: "key_env",
      label: "Variable that holds the key",
      value: key.startsWith("$") ? key.slice(1) : "",
      folded: true,
    },
    {
      name: "header",
      label: "Extra headers",
      type: "lines",
      hint: `One \`Name: value\` a line. They go into your keyring${model?.headers ? ", beside the saved ones" : ""}.`,
      folded: true,
    },
    ...savedHeaders.map((name) => ({
      name: `forget ${name}`,
      label: `Forget the saved header ${name}`,
      type: /** @type {const} */ ("checkbox"),
      folded: true,
    })),
    { name: "no_key", label: "Forget the saved key and headers", type: "checkbox", folded: true },
    {
      name: "body",
      label: "JSON to merge into every request",
      value: Object.keys(body).length ? JSON.stringify(body) : "",
      folded: true,
    },
    ...abilities.map((name) => ({
      name,
      label: `Ability: ${name}`,
      choices: /** @type {[string, string][]} */ ([
        ["", "As looked up"],
        ["can", "Yes"],
        ["cannot", "No"],
      ]),
      value: Object.entries(verdicts).find(([, able]) => able === chosen.abilities?.[name])?.[0],
      folded: true,
    })),
  ];
  /** @type {Parameters<typeof form>[2]} */
  const list = async (values, edited) => {
    /** @type {{model: string, price: string}[]} */
    const found = await call("models.available", requestOf(values, edited));
    fill(
      names,
      found.map(({ model, price }) => make("option", { value: model }, price)),
    );
    return `Models found: ${found.length}. Choose one in the Model field.`;
  };
  /** @type {Parameters<typeof form>[2]} */
  const save = async (values, edited) => saved(await callConfirmed("models.save", requestOf(values, edited)));
  const element = form(fields, "Save", save, { "List its models": list });
  const [provider, url] = [element.provider, element.url];
  url.placeholder = presets[provider.value];
  // The saved address belongs to the saved provider. Another provider's key must not be sent there.
  provider.onchange = () => {
    url.placeholder = presets[provider.value];
    if (!model) return;
    if (provider.value === model.provider) url.value ||= model.url;
    else if (url.value === model.url) url.value = "";
  };
  element.model.setAttribute("list", names.id);
  element.append(names);
  return element;
}

/** @type {string[]} Of the last save, which drew the page again. */
const warnings = [];

/** @type {import("./main.js").Section} */
export async function models({ path, redraw }) {
  const known = await call("models.describe", {});
  /** @param {string[]} found */
  const saved = (found) => {
    warnings.push(...found);
    history.replaceState(null, "", "#models");
    return redraw();
  };
  /** @param {any} model */
  const modelCard = (model) =>
    card(
      titled(
        model.name,
        model.default
          ? badge("default")
          : button("Make default", () =>
              call("models.choose", { role: "default", id: model.id }).then(redraw),
            ),
        button("Test", () => testModel(model.id)),
        button(
          "Remove",
          () => call("models.remove", { id: model.id }).then(redraw),
          `Remove ${model.name} and its key?`,
        ),
      ),
      faint(
        [
          model.model,
          model.url || "embedded",
          `${count(model.contextWindow)} tokens`,
          ...model.abilities,
          `key: ${model.key}`,
        ].join(" · "),
      ),
      folded("Edit", () => modelForm(known, model, saved)),
    );

  /** @type {[string, string][]} */
  const choices = [
    ["", "The conversation's own"],
    ...known.models.map((/** @type {any} */ { id, name }) => [id, name]),
  ];
  const current = known.models.find((/** @type {any} */ model) => model.summary)?.id;
  const summary = select("Summary model", choices, current, (id) =>
    call("models.choose", { role: "summary", id }),
  );
  const adding = card(make("h2", {}, "Add a model"), modelForm(known, undefined, saved));
  return page(
    "Models",
    warnings.splice(0).map((warning) => make("p", { className: "caution" }, warning)),
    path[0] === "new" || !known.models.length
      ? [adding, ...known.models.map(modelCard)]
      : [...known.models.map(modelCard), adding],
    card(make("h2", {}, "On this computer"), quickModels(known.embedded, redraw).slice(0, -1)),
    known.models.length &&
      card(titled("Summary model", summary), faint("It condenses the pages that other models read.")),
  );
}
