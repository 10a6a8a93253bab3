// Shows whether scripts can run, and the fix if not. With ?then=URL it goes there as soon as they can:
// `catagent browser` starts here, so that its first page does not load before the scripts are registered.

/** @typedef {import("../background/supervisor.js").Status} Status */

const POLL_MS = 500;
const destination = new URLSearchParams(location.search).get("then");
const list = /** @type {HTMLElement} */ (document.getElementById("checks"));
const settings = /** @type {HTMLElement} */ (document.getElementById("settings"));
settings.addEventListener("click", () =>
  chrome.tabs.create({ url: `chrome://extensions/?id=${chrome.runtime.id}` }),
);

/**
 * @param {boolean} ok
 * @param {string} text What stands between backticks is shown as code.
 */
function row(ok, text) {
  const item = document.createElement("li");
  item.dataset.ok = String(ok);
  text.split("`").forEach((piece, index) => {
    item.append(index % 2 ? Object.assign(document.createElement("code"), { textContent: piece }) : piece);
  });
  return item;
}

/** @param {Status} status */
function show({ hostVersion, hostProblem, allowed, scripts }) {
  const switchOn = "Switch on “Allow User Scripts” in the extension's details.";
  list.replaceChildren(
    row(!hostProblem, hostProblem ?? `The host is running, version ${hostVersion}.`),
    row(allowed, allowed ? "User scripts are allowed." : switchOn),
    ...(scripts ?? []).map(({ name, problem }) =>
      row(!problem, problem ? `${name} cannot run. ${problem}` : name),
    ),
    ...(scripts?.length === 0 ? [row(true, "No scripts yet. Add one with `catagent script add FILE`.")] : []),
  );
  settings.hidden = allowed;
}

async function poll(shown = "") {
  /** @type {Status | undefined} Nothing while the background is starting. */
  const status = await chrome.runtime.sendMessage({ about: "status" }).catch(() => undefined);
  if (status?.scripts && !status.hostProblem && destination) {
    const tab = await chrome.tabs.getCurrent();
    await chrome.tabs.update(tab?.id, { url: destination });
    return;
  }
  const latest = JSON.stringify(status);
  if (status && latest !== shown) show(status);
  setTimeout(() => poll(latest), POLL_MS);
}

poll();
