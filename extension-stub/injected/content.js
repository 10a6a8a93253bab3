// This content script runs in every frame, before any userscript.

// Answers `GM_info.isIncognito`; see background/wrapper.js. The event has a random name, so that a web page
// cannot use it to detect a private window.
if (chrome.extension.inIncognitoContext) {
  const name = Reflect.get(chrome.runtime, "dynamicId") ?? chrome.runtime.getURL("");
  window.addEventListener(name, (event) => event.preventDefault());
}

// Tells background/links.js when the user clicks a link to a script or a skill. A page cannot fake this.

for (const type of ["click", "auxclick", "contextmenu"]) {
  /** @param {Event} event */
  const report = (event) => {
    const link = event.isTrusted && event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    if (link && /\.(user\.js|cat\.md)$/.test(link.pathname)) {
      chrome.runtime.sendMessage({ about: "link", url: link.href }).catch(() => {});
    }
  };
  window.addEventListener(type, report, { capture: true, passive: true });
}
