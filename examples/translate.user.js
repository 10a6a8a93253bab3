// ==UserScript==
// @name        Translate the selection
// @namespace   catagent.examples
// @version     1.0.0
// @description Translates the text that you select. The model can call a tool to read the paragraph around it
// @match       *://*/*
// @grant       CAT.agent.conversation
// @noframes
// ==/UserScript==

const language = new Intl.DisplayNames("en", { type: "language" }).of(navigator.language.split("-")[0]);

const widget = Object.assign(document.createElement("catagent-translation"), { hidden: true });
const button = Object.assign(document.createElement("button"), { textContent: `Translate into ${language}` });
const output = Object.assign(document.createElement("div"), { role: "status" });
widget.attachShadow({ mode: "open" }).append(button, output);
widget.style.cssText = "position: absolute; z-index: 2147483647; font: 15px/1.5 system-ui, sans-serif";
button.style.cssText = "padding: 4px 10px; font: inherit; cursor: pointer";
output.style.cssText = `max-width: 28em; padding: 10px 14px; border-radius: 8px; background: #1f2933;
  color: #fff; white-space: pre-wrap`;
document.documentElement.append(widget);

let selection = { text: "", paragraph: "" };

async function translate(wanted) {
  const conversation = await CAT.agent.conversation.create({
    ephemeral: true,
    system: `Translate the user's text into ${language}. Answer with the translation alone.`,
    tools: [
      {
        name: "get_context",
        description: "Get the paragraph around the text. Call this when the text is ambiguous by itself.",
        parameters: { type: "object", properties: {} },
        handler: () => ({ title: document.title, paragraph: wanted.paragraph }),
      },
    ],
  });
  let translation = "";
  for await (const chunk of await conversation.chatStream(wanted.text)) {
    if (selection !== wanted) break; // Leaving the loop cancels the turn.
    if (chunk.type === "error") throw new Error(chunk.error);
    if (chunk.type === "new_message") translation = "";
    if (chunk.type === "content_delta") translation += chunk.content;
    output.textContent = translation || "…";
  }
}

document.addEventListener("mouseup", (event) => {
  const selected = getSelection();
  if (event.target === widget || !selected) return;
  const paragraph = selected.anchorNode?.parentElement?.innerText?.slice(0, 2000) ?? "";
  selection = { text: selected.toString().trim(), paragraph };
  Object.assign(widget.style, { left: `${Math.max(0, event.pageX - 80)}px`, top: `${event.pageY + 16}px` });
  widget.hidden = !selection.text;
  button.hidden = false;
  output.hidden = true;
});

button.addEventListener("click", (event) => {
  if (!event.isTrusted) return; // A page could fake a click to spend your tokens.
  button.hidden = true;
  output.hidden = false;
  output.textContent = "…";
  translate(selection).catch((error) => {
    output.textContent = error.message;
  });
});
