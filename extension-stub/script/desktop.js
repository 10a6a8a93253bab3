/** @type {MakePart} The GM functions that reach past the page. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/runtime.js
const catagentDesktop = (link, { name }) => {
  /** @type {Promise<unknown>[]} */
  const unawaited = [];
  /** @param {Promise<unknown>} work */
  const report = (work) => void work.catch((error) => console.error(`${name}: ${error.message}`));
  /** @param {unknown} url */
  const absolute = (url) => new URL(String(url), location.href).href;

  /** @type {(text: unknown, info?: any) => Promise<unknown>} */
  const copy = (text, info) => {
    const html = /html/i.test(info?.mimetype ?? info?.type ?? info ?? "");
    return link.call("clipboard.write", { text: String(text), type: html ? "text/html" : "text/plain" });
  };

  /** @type {(first: any, ...rest: any[]) => Promise<boolean>} */
  const notify = async (first, ...rest) => {
    const { text, title, image, timeout, onclick, ondone } =
      typeof first === "object"
        ? { ondone: rest[0], ...first }
        : { text: first, title: rest[0], image: rest[1], onclick: rest[2] };
    const notice = { text: String(text ?? ""), title: String(title ?? ""), timeout: Number(timeout) || 0 };
    const clicked = await link.call("notification.show", { ...notice, image: image ? absolute(image) : "" });
    if (clicked) catagentCalls.back(onclick);
    catagentCalls.back(ondone, clicked);
    return clicked;
  };

  /** @type {(first: any, name?: string) => Record<string, any>} */
  const downloadDetails = (first, name) => (typeof first === "string" ? { url: first, name } : { ...first });

  /** @param {Record<string, any>} details */
  const download = ({ url, name, headers, saveAs, onload, onerror, onprogress, onabort }) => {
    const controller = new AbortController();
    const save = async () => {
      // The browser's downloader cannot open a page's blob.
      const blob = /^blob:/.test(url) ? await (await fetch(url)).blob() : url;
      const source = blob instanceof Blob ? await catagentBlobs.encode(blob) : absolute(url);
      controller.signal.throwIfAborted();
      const params = { url: source, name: name ?? "", headers: headers ?? {}, saveAs: !!saveAs };
      const onEvent = (/** @type {object} */ progress) => catagentCalls.back(onprogress, progress);
      await link.call("download.save", params, { onEvent, signal: controller.signal });
    };
    save().then(
      () => catagentCalls.back(onload, {}),
      ({ message, errorCode }) =>
        catagentCalls.back(controller.signal.aborted ? onabort : onerror, { error: message, errorCode }),
    );
    return { abort: () => controller.abort() };
  };

  /** @type {(url: unknown, options?: any) => object} */
  const openInTab = (url, options) => {
    const {
      active,
      insert = true,
      setParent = true,
    } = typeof options === "boolean" ? { active: !options } : (options ?? {});
    const wanted = { url: absolute(url), active: !!active, insert: !!insert, setParent: !!setParent };
    const opened = link.call("tabs.open", wanted);
    unawaited.push(opened);
    const close = () => report(opened.then((tab) => link.call("tabs.close", { tab })));
    const handle = { closed: false, onclose: null, close };
    const ended = async (/** @type {number} */ tab) => {
      if ((await link.call("tabs.waitClosed", { tab }).catch(() => "lost")) === "lost") return;
      handle.closed = true;
      catagentCalls.back(handle.onclose);
    };
    report(opened.then(ended));
    return handle;
  };

  return {
    offers: {
      /** @type {(text: unknown, info?: unknown, done?: unknown) => void} */
      GM_setClipboard: (text, info, done) => {
        const copied = copy(text, info).then(() => catagentCalls.back(done));
        unawaited.push(copied);
        report(copied);
      },
      /** @type {(first: unknown, ...rest: unknown[]) => void} */
      GM_notification: (first, ...rest) => report(notify(first, ...rest)),
      /** @type {(first: unknown, name?: string) => object} */
      GM_download: (first, name) => download(downloadDetails(first, name)),
      GM_openInTab: openInTab,
    },
    promised: {
      GM_setClipboard: copy,
      GM_notification: notify,
      GM_download: (first, name) => catagentCalls.promised(download, downloadDetails(first, name)),
    },
    settled: () => Promise.allSettled(unawaited),
  };
};
