import { call } from "../host.js";
import { fill, formatNumber, make, withCode } from "../view.js";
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
  row,
  select,
} from "./controls.js";

/** @type {(models: FromHost.ModelDetails[]) => [string, string][]} */
export const choicesOf = (models) => models.map(({ id, name }) => [id, name]);

/** @param {string} id */
export async function testModel(id) {
  const { text, seconds } = await call("models.test", { id });
  return `It answered in ${seconds.toFixed(1)} s: ${text}`;
}

/**
 * Buttons that each add a model and test it.
 * @param {FromHost.EmbeddedModels} embedded
 * @param {() => Promise<unknown>} added
 */
export function quickModels(embedded, added) {
  /** @type {(label: string, add: () => Promise<string>) => Node} */
  const adding = (label, add) => button(label, async () => testModel(await add()).finally(added));
  /** @type {(model: string) => () => Promise<string>} */
  const embed = (model) => async () => {
    const { models } = await call("models.describe", {});
    const isNew = !models.some(({ id }) => id === model);
    await callConfirmed("models.save", { fields: { id: model, provider: "local", model }, new: isNew });
    return model;
  };
  const servers = /** @type {const} */ ([
    ["ollama", "Ollama"],
    ["lmstudio", "LM Studio"],
    ["llamacpp", "llama.cpp"],
  ]);
  return [
    faint("Add a server that is running on this computer:"),
    row(servers.map(([provider, label]) => adding(label, () => call("models.addNearby", { provider })))),
    faint("Or download a model from Hugging Face, which catagent then runs on this computer:"),
    row(
      adding("Qwen3 (4 GB)", embed(embedded.recommended)),
      adding("SmolLM2 (270 MB, only good for testing)", embed(embedded.tiny)),
    ),
    make("a", { href: "#models/new" }, "Or use OpenAI, Anthropic, Gemini or another provider"),
  ];
}

/**
 * @param {FromHost.ModelsOverview} known
 * @param {FromHost.ModelDetails | undefined} model The model to edit, or undefined to add one.
 * @param {(warnings: string[]) => unknown} saved
 */
function modelForm({ presets, abilities }, model, saved) {
  const { chosen = {}, body = {}, key = "none" } = model ?? {};
  const names = make("datalist", { id: crypto.randomUUID() });
  const rates = chosen.prices?.[0];
  const verdicts = { can: true, cannot: false };
  const savedHeaders = model?.headers ?? [];
  /**
   * @param {Record<string, any>} values
   * @param {Record<string, any>} edited
   * @returns {ToHost.ModelFormParams}
   */
  const requestOf = (values, edited) => {
    const { header = "", ...given } = model ? edited : values;
    /** @param {string} verdict */
    const abilitiesThat = (verdict) => abilities.filter((name) => given[name] === verdict);
    const isSetting = (/** @type {string} */ name) =>
      !abilities.some((ability) => ability === name) && !name.startsWith("forget ");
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
      hint: "Leave this empty to use the provider's default address.",
    },
    {
      name: "key",
      label: "API key",
      type: "password",
      hint:
        key === "keyring"
          ? "A key is saved. Leave this empty to keep it. If you change the provider or the server, enter a new key."
          : "The key is stored in your system's keyring, and is never shown again.",
    },
    { name: "model", label: "Model", value: model?.model },
    {
      name: "id",
      label: "Id",
      value: model?.id,
      hint: "The name that scripts use for this model. If you leave it empty, the model's name is used.",
      more: { readOnly: !!model },
    },
    {
      name: "context_window",
      label: "Context window, in tokens",
      value: chosen.context_window,
      advanced: true,
    },
    { name: "max_tokens", label: "Longest answer, in tokens", value: model?.maxTokens, advanced: true },
    {
      name: "price",
      label: "Price",
      value: rates && `${rates.input}/${rates.output}`,
      hint: "US dollars per million input tokens and per million output tokens, such as `0.25/2`.",
      advanced: true,
    },
    {
      name: "key_env",
      label: "Environment variable that holds the key",
      value: key.startsWith("$") ? key.slice(1) : "",
      advanced: true,
    },
    {
      name: "header",
      label: "Extra headers",
      type: "lines",
      hint: `Write one \`Name: value\` on each line. They are stored in your keyring${model?.headers ? ", together with the saved ones" : ""}.`,
      advanced: true,
    },
    ...savedHeaders.map((name) => ({
      name: `forget ${name}`,
      label: `Forget the saved header ${name}`,
      type: /** @type {const} */ ("checkbox"),
      advanced: true,
    })),
    { name: "no_key", label: "Forget the saved key and headers", type: "checkbox", advanced: true },
    {
      name: "body",
      label: "JSON to merge into every request",
      value: Object.keys(body).length ? JSON.stringify(body) : "",
      advanced: true,
    },
    ...abilities.map((name) => ({
      name,
      label: `Ability: ${name}`,
      choices: /** @type {[string, string][]} */ ([
        ["", "Detect automatically"],
        ["can", "Yes"],
        ["cannot", "No"],
      ]),
      value: Object.entries(verdicts).find(([, able]) => able === chosen.abilities?.[name])?.[0],
      advanced: true,
    })),
  ];
  /** @type {Parameters<typeof form>[2]} */
  const list = async (values, edited) => {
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

/** @type {string[]} The warnings from the last save, kept until the page has been redrawn. */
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
  /** @param {FromHost.ModelDetails} model */
  const modelCard = (model) =>
    card(
      cardHeader(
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
          `${formatNumber(model.contextWindow)} tokens`,
          ...model.abilities,
          `key: ${model.key}`,
        ].join(" · "),
      ),
      collapsible("Edit", () => modelForm(known, model, saved)),
    );

  /** @type {[string, string][]} */
  const choices = [["", "Same as the conversation"], ...choicesOf(known.models)];
  const current = known.models.find((model) => model.summary)?.id;
  const summary = select("Summary model", choices, current, (id) =>
    call("models.choose", { role: "summary", id }),
  );
  const adding = card(make("h2", {}, "Add a model"), modelForm(known, undefined, saved));
  return page(
    "Models",
    warnings.splice(0).map((warning) => make("p", { className: "caution" }, withCode(warning))),
    path[0] === "new" || !known.models.length
      ? [adding, ...known.models.map(modelCard)]
      : [...known.models.map(modelCard), adding],
    card(make("h2", {}, "On this computer"), quickModels(known.embedded, redraw).slice(0, -1)),
    known.models.length &&
      card(
        cardHeader("Summary model", summary),
        faint("This model shortens long web pages before another model reads them."),
      ),
  );
}
