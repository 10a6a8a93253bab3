"""What has no target: the other features, large inputs and the options page."""

import random
import statistics
from contextlib import closing

from playwright.sync_api import sync_playwright

from bench.stage import line, run_once, staged
from catagent.app import App
from catagent.types.messages import Message
from support.browser import Browser
from support.home import ROOT, eventually

WORDS = " ".join(file.read_text() for file in sorted((ROOT / "docs").glob("*.md"))).split()

# Resolves with the milliseconds until the list of conversations has changed.
SEARCH = """(query) => new Promise((resolve) => {
  const [input, start] = [document.querySelector("[type=search]"), performance.now()];
  new MutationObserver(() => resolve(performance.now() - start)).observe(document.querySelector(".listed"), { childList: true });
  input.value = query;
  input.dispatchEvent(new Event("input"));
})"""
SHOWN = """new MutationObserver(() => {
  if (document.querySelector(location.hash.includes("/") ? ".messages p" : ".listed a")) window.shownAt ??= performance.now();
}).observe(document, { childList: true, subtree: true })"""


def store_conversations(home):
    """For the first script: 20,000 of six messages, and five each of 1,000 and 10,000. A message is about 500 bytes."""
    app = App(home.data)
    owner, chance = app.scripts.all()[0].id, random.Random(1)
    lengths = {f"{count}-{i}": count for count in (1000, 10_000) for i in range(5)}
    for name, count in (dict.fromkeys(map(str, range(20_000)), 6) | lengths).items():
        starts = (chance.randrange(len(WORDS) - 80) for _ in range(count))
        said = (
            Message(("user", "assistant")[i % 2], " ".join(WORDS[at : at + 80]))
            for i, at in enumerate(starts)
        )
        app.conversations.create(owner, name, {}).append(*said)
    return owner


def time_features(parts="", firefox=False):
    _print(run_once("features.mjs", ["features.user.js"], query=f"?run={parts}", firefox=firefox))


def time_scale(parts="", firefox=False):
    _print(
        run_once("features.mjs", ["scale.user.js"], ["openai"], f"?run={parts}", store_conversations, firefox)
    )


def time_options_page():
    """Only a debugger can drive this page, so one is attached."""
    with staged("features.mjs", ["scale.user.js"]) as (home, _, _), sync_playwright() as playwright:
        owner = store_conversations(home)
        with closing(Browser(playwright, home)) as browser:
            browser.first.page.wait_for_timeout(5000)
            browser.context.add_init_script(SHOWN)
            for name, place in {"a conversation of 10,000": f"/{owner}/10000-0", "the list": ""}.items():
                page, times = browser.open_page(f"options.html#conversations{place}"), []
                for _ in range(5):
                    times.append(eventually(lambda page=page: page.evaluate("window.shownAt")))
                    page.reload()
                line(f"options page: loading {name}", statistics.median(times))
            page.wait_for_selector(".listed a")
            queries = {"a common word": "keyring", "an absent word": "zq0", "an absent Russian word": "слово"}
            for name, query in queries.items():
                times = [page.evaluate(SEARCH, query) for _ in range(5)]
                line(f"options page: searching for {name}", statistics.median(times))


def _print(reports):
    for name, report in reports.items():
        line(name, report["ms"])
