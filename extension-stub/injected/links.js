// Tells background/links.js when the user really follows a link to a script or a skill. A page cannot fake that.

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
