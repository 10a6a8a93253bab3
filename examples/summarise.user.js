// ==UserScript==
// @name        Summarise this page
// @namespace   catagent.examples
// @version     1.0.0
// @description Adds a button that streams a summary of the page
// @match       *://*/*
// @grant       CAT.agent.conversation
// @noframes
// ==/UserScript==

const MAX_CHARACTERS = 12_000;

// A shadow root keeps the page's styles out.
const widget = document.createElement("catagent-summary");
const root = widget.attachShadow({ mode: "open" });
const button = Object.assign(document.createElement("button"), { textContent: "Summarise" });
const panel = Object.assign(document.createElement("div"), { hidden: true, role: "status" });
root.append(panel, button);
widget.style.cssText = `all: initial; position: fixed; z-index: 2147483647; right: 16px; bottom: 16px;
  font: 15px/1.5 system-ui, sans-serif; text-align: right`;
button.style.cssText = "padding: 6px 14px; font: inherit; cursor: pointer";
panel.style.cssText = `width: min(24em, 80vw); max-height: 60vh; overflow: auto; margin-bottom: 8px;
  padding: 12px 16px; border-radius: 8px; background: #fff; color: #111; box-shadow: 0 2px 16px #0005;
  text-align: left; white-space: pre-wrap`;
document.documentElement.append(widget);

async function summarise() {
  const page = (
    document.querySelector("article") ??
    document.querySelector("main") ??
    document.body
  ).innerText.slice(0, MAX_CHARACTERS);
  panel.hidden = false;
  panel.textContent = "Reading…";
  button.disabled = true;
  try {
    const conversation = await CAT.agent.conversation.create({ ephemeral: true });
    let summary = "";
    for await (const chunk of await conversation.chatStream(
      `${page}\n\nSummarise this text in two sentences.`,
    )) {
      if (chunk.type === "error") throw new Error(chunk.error);
      if (chunk.type === "content_delta") {
        summary += chunk.content;
        panel.textContent = summary;
      }
    }
    widget.dataset.state = "done";
  } catch (error) {
    panel.textContent = error.message;
    widget.dataset.state = "failed";
  }
  button.disabled = false;
}

// Ignore clicks that the page fakes, because they would spend your tokens.
button.addEventListener("click", (event) => event.isTrusted && summarise());
panel.addEventListener("dblclick", () => {
  panel.hidden = true;
});

// On the sample page of `python3 install.py --try`, start without a click.
if (location.hostname === "127.0.0.1" && location.pathname === "/catagent-sample") await summarise();
