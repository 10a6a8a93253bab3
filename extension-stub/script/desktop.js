/** @type {CreateApiPart} The GM functions that act outside the page. */
// biome-ignore lint/correctness/noUnusedVariables: named in background/wrapper.js
const catagentDesktop = (connection, { name }) => {
  /** @type {Promise<unknown>[]} */
  const unawaited = [];
  /** @param {Promise<unknown>} work */
  const report = (work) => void work.catch((error) => console.error(`${name}: ${error.message}`));
  /** @param {unknown} url */
  const absolute = (url) => new URL(String(url), location.href).href;

  /** @type {(text: unknown, info?: any) => Promise<unknown>} */
  const copy = (text, info) => {
    const html = /html/i.test(info?.mimetype ?? info?.type ?? info ?? "");
    return connection.call("clipboard.write", {
      text: String(text),
      type: html ? "text/html" : "text/plain",
    });
  };

  /** @type {(first: any, ...rest: any[]) => Promise<boolean>} */
  const notify = async (first, ...rest) => {
    const { text, title, image, timeout, onclick, ondone } =
      typeof first === "object"
        ? { ondone: rest[0], ...first }
        : { text: first, title: rest[0], image: rest[1], onclick: rest[2] };
    const notice = { text: String(text ?? ""), title: String(title ?? ""), timeout: Number(timeout) || 0 };
    const clicked = await connection.call("notification.show", {
      ...notice,
      image: image ? absolute(image) : "",
    });
    if (clicked) catagentCalls.invoke(onclick);
    catagentCalls.invoke(ondone, clicked);
    return clicked;
  };

  /** @type {(first: any, name?: string) => Record<string, any>} */
  const downloadDetails = (first, name) => (typeof first === "string" ? { url: first, name } : { ...first });

  /** @param {Record<string, any>} details */
  const download = ({ url, name, headers, saveAs, onload, onerror, onprogress, onabort }) => {
    const controller = new AbortController();
    const save = async () => {
      // The browser's downloader cannot open a page's blob URL, so send the data itself.
      const blob = /^blob:/.test(url) ? await (await fetch(url)).blob() : url;
      const source = blob instanceof Blob ? String(await catagentBlobs.encode(blob)) : absolute(url);
      controller.signal.throwIfAborted();
      const params = { url: source, name: name ?? "", headers: headers ?? {}, saveAs: !!saveAs };
      const onEvent = (/** @type {object} */ progress) => catagentCalls.invoke(onprogress, progress);
      await connection.call("download.save", params, { onEvent, signal: controller.signal });
    };
    save().then(
      () => catagentCalls.invoke(onload, {}),
      ({ message, errorCode }) =>
        catagentCalls.invoke(controller.signal.aborted ? onabort : onerror, { error: message, errorCode }),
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
    const opened = connection.call("tabs.open", wanted);
    unawaited.push(opened);
    const close = () => report(opened.then((tab) => connection.call("tabs.close", { tab })));
    const handle = { closed: false, onclose: null, close };
    const ended = async (/** @type {number} */ tab) => {
      if ((await connection.call("tabs.waitClosed", { tab }).catch(() => "lost")) === "lost") return;
      handle.closed = true;
      catagentCalls.invoke(handle.onclose);
    };
    report(opened.then(ended));
    return handle;
  };

  return {
    byGrant: {
      /** @type {(text: unknown, info?: unknown, done?: unknown) => void} */
      GM_setClipboard: (text, info, done) => {
        const copied = copy(text, info).then(() => catagentCalls.invoke(done));
        unawaited.push(copied);
        report(copied);
      },
      /** @type {(first: unknown, ...rest: unknown[]) => void} */
      GM_notification: (first, ...rest) => report(notify(first, ...rest)),
      /** @type {(first: unknown, name?: string) => object} */
      GM_download: (first, name) => download(downloadDetails(first, name)),
      GM_openInTab: openInTab,
    },
    asyncVersions: {
      GM_setClipboard: copy,
      GM_notification: notify,
      GM_download: (first, name) => catagentCalls.toPromise(download, downloadDetails(first, name)),
    },
    settled: () => Promise.allSettled(unawaited),
  };
};
