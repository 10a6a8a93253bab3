"""Faults while a turn is under way, and several browsers on one data folder."""

import pytest

from support.browser import Browser
from support.home import eventually
from support.provider import Answer, calls, ending, event, text, use
from support.wires import check_history

# Chats in three conversations, with tools and streams, until each has failed.
BUSY = """
globalThis.resolved ??= [];
globalThis.fleeting = await create({ ephemeral: true });
await fleeting.chat("Remember me");
globalThis.ended = Promise.all(["a", "b", "c"].map((id) => failure((async () => {
  const conv = await create({ id, tools: [tool("t", () => new Promise((done) => setTimeout(done, 2)))] });
  for (;;) {
    const said = `${id} ${Math.random()}`;
    const last = (await collect(conv.chatStream(said))).at(-1);
    if (last.type === "error") throw last;
    resolved.push(said);
  }
})())));"""
AFTERWARDS = """
const codes = (await ended).map(({ errorCode }) => errorCode);
const stored = new Set();
for (const id of "abc") {
  const conv = await create({ id });
  await conv.chat("Again");
  for (const { content } of await conv.getMessages()) stored.add(content);
}
return [codes, resolved.filter((said) => !stored.has(said)), (await failure(fleeting.chat("Who am I?"))).errorCode]"""
HOLD_A_TOOL = """
const began = Promise.withResolvers();
globalThis.conv = await create({ id: "c", tools: [tool("t", () => new Promise(began.resolve))] });
globalThis.pending = failure(conv.chat("hi"));
await began.promise"""


@pytest.mark.parametrize("fault", ["the host is killed", "the background is stopped"])
def test_pending_calls_reject_and_nothing_that_resolved_is_lost(start, provider, chance, times, fault):
    def answer(request):
        said = request.said[-1][1]
        if said != "Again" and " 0." in said:
            return calls(("t", "{}"))
        return Answer([event({"content": "a"}), 0.003, event({"content": "b"}), ending()])

    provider.otherwise = answer
    browser = start("--budget", "none")
    session = browser.context.new_cdp_session(browser.first.page)
    session.send("ServiceWorker.enable")
    for _ in range(times(3, 30)):
        browser.first.run(BUSY)
        browser.first.page.wait_for_timeout(chance.uniform(0, 150))
        if fault == "the host is killed":
            browser.kill_host()
        else:
            session.send("ServiceWorker.stopAllWorkers")
        assert browser.first.run(AFTERWARDS) == [["host_unavailable"] * 3, [], "not_found"]
    for request in provider.requests:
        check_history("openai", request.body)
    assert "unexpected" not in browser.home.log()


def test_closing_a_tab_in_the_middle_of_its_tool_ends_the_turn_and_frees_the_conversation(open_tab, provider):
    leaving, staying = open_tab(), open_tab()
    provider.will(calls(("t", "{}")))
    leaving.run(HOLD_A_TOOL.replace('"c"', '"left mid-tool"'))
    leaving.page.close()
    go_on = 'return failure((await get("left mid-tool")).chat("again"))'
    assert eventually(lambda: staying.run(go_on).get("resolved"))["content"] == "ok"
    check_history("openai", provider.requests[-1].body)


def test_closing_the_tab_that_a_tool_works_in_fails_that_call_alone(open_tab, provider):
    tab, target = open_tab(), open_tab()
    target.page.evaluate("document.title = 'Doomed'")
    tab_id = eventually(
        lambda: tab.run('return (await dom.listTabs()).find(({ title }) => title === "Doomed")?.tabId')
    )
    code = "document.title = 'Working'; await new Promise(() => {})"
    provider.will(calls(use("execute_script", code=code, target="page", tab_id=tab_id)))
    tab.run('globalThis.pending = (await create()).chat("hi")')
    eventually(lambda: target.page.title() == "Working")
    target.page.close()
    reply = tab.run("return pending")
    assert (reply["content"], reply["toolCalls"][0]["status"]) == ("ok", "error")
    assert "timeout" not in reply["toolCalls"][0]["result"]


def test_updating_the_extension_in_the_middle_of_a_turn(start, provider):
    browser = start()
    provider.will(calls(("t", "{}")))
    browser.first.run(HOLD_A_TOOL)
    hosts = len(browser.home.host_pids())
    browser.worker().evaluate("void setTimeout(() => chrome.runtime.reload(), 50)")
    assert browser.first.run("return pending")["errorCode"] == "host_unavailable"
    eventually(
        lambda: (
            "Reload the page" in browser.first.run("return failure(conv.getMessages())").get("message", "")
        )
    )
    eventually(lambda: len(browser.home.host_pids()) > hosts)
    browser.first.reload_until("document.documentElement.dataset.main")
    assert browser.first.run('return (await (await get("c")).chat("again")).content') == "ok"
    assert [role for role, _ in provider.requests[-1].said] == ["user", "assistant", "tool", "user"]


def test_two_browsers_and_the_command_line_take_turns_in_one_conversation(
    start, home, provider, playwright, times
):
    def answer(request):
        role, _ = request.said[-1]
        question = next(content for role, content in reversed(request.said) if role == "user")
        return (
            calls(("list_tasks", "{}")) if role == "user" else Answer([0.01, *text(f"To {question}").steps])
        )

    provider.otherwise, commands = answer, times(3, 30)
    first = start()
    second = Browser(playwright, home, f"{provider.origin}/", profile="second")
    try:
        home.run("chat", "--id", "c", "first")
        pages = [browser.open_page("options.html") for browser in (first, second)]
        for name, page in zip("ab", pages, strict=True):
            page.evaluate(
                """async (name) => {
                const { call } = await import("./host.js");
                window.turns = (async () => {
                  let count = 0;
                  while (!window.halt || !count) await call("conversation.chat", { id: "c", prompt: { content: name + count++ } });
                  return count;
                })();
            }""",
                name,
            )
        for number in range(commands):
            assert home.run("chat", "--id", "c", f"c{number}").stdout == f"To c{number}\n"
        counts = [page.evaluate("window.halt = true, turns") for page in pages]
    finally:
        second.close()
    home.run("chat", "--id", "c", "last")
    said = provider.requests[-1].said[:-3]
    turns = [said[at : at + 4] for at in range(0, len(said), 4)]
    assert len(turns) == 1 + commands + sum(counts)
    for turn in turns:
        assert [role for role, _ in turn] == ["user", "assistant", "tool", "assistant"]
        assert turn[3][1] == f"To {turn[0][1]}"


@pytest.mark.firefox
def test_any_text_and_bytes_cross_whole_wherever_parts_end(tab, chance, times):
    code = """const { opfs } = CAT.agent;
        const below = (most) => (seed = (seed * 48271) % 2147483647) % most;
        const letters = ["😀", "\\ufeff", "é", "中", '"', "\\\\", "\\0", "\\n", "a"];
        const wrong = [];
        for (let i = 0; i < 12; i++) {
          // One letter compresses, and a mixture hardly does.
          const length = [60_000, 100_000, 120_000, 300_000][below(4)] + below(5) - 2;
          const noise = () => String.fromCharCode(0x100 + below(0xd000)) + letters[below(9)];
          const text = "a".repeat(1 + below(4)) + (i % 3 ? letters[below(9)].repeat(length) : Array.from({ length }, noise).join(""));
          await opfs.write("crossing", text);
          if ((await opfs.read("crossing")).content !== text) wrong.push(`text ${i}`);
          await opfs.write("crossing", (await opfs.read("crossing", "blob")).data);
          if ((await opfs.read("crossing")).content !== text) wrong.push(`bytes ${i}`);
          const conv = await create({ ephemeral: true });
          await conv.chat(text);
          if ((await conv.getMessages())[0].content !== text) wrong.push(`JSON ${i}`);
        }
        await opfs.write("crossing", "\\ufeffhalf \\ud83d");
        return [wrong, (await opfs.read("crossing")).content]"""
    for _ in range(times(1, 25)):
        assert tab.run(f"let seed = {chance.randrange(1, 2**30)}; {code}") == [[], "half \ufffd"]


@pytest.mark.firefox
def test_a_part_that_cannot_be_unpacked_fails_its_call(tab):
    code = """const channel = new CatagentChannel(() => {});
        const pending = failure(channel.call("any", {}));
        const part = { kind: "result", id: 1 };
        channel.receive([{ ...part, data: "////", deflated: true, more: true }, { ...part, body: "{}" }]);
        return (await pending).errorCode"""
    assert tab.run(code) == "internal_error"
