"""A real keyring and a real model, from a userscript."""

import pytest

from support.browser import add_driver
from support.home import TINY_MODEL
from support.provider import failure

KEY = "sk-planted-4f9a1c77e2b05d36"


def test_a_key_goes_from_the_keyring_to_the_provider_and_into_no_file(home, keyring, launch, provider):
    added = home.add_model("m", provider.url, "--key-stdin", stdin=f" {KEY}\r\n")
    add_driver(home)
    browser = launch()
    provider.will(failure(401, f"Incorrect API key provided: {KEY}."))
    seen = browser.first.run("""
        const conv = await create();
        return JSON.stringify([await failure(conv.chat("tangerine")), await conv.chat("hi"), await conv.getMessages()])""")
    browser.close()

    assert [request.headers["authorization"] for request in provider.requests] == [f"Bearer {KEY}"] * 2
    assert keyring.secrets() == [KEY]
    assert "provided: [key]" in seen
    assert KEY not in seen + added.stdout + added.stderr + str(home.json("model", "list"))
    assert home.files_holding(KEY) == []
    assert home.files_holding("tangerine") == [home.data / "catagent.db"]
    assert "turn failed: auth" in home.log()
    assert {file.stat().st_mode & 0o077 for file in [home.data, *home.data.iterdir()]} == {0}


@pytest.mark.timeout(600)
def test_the_embedded_model_gives_a_real_answer(home, launch):
    added = home.run(
        "model", "add", "tiny", "--provider", "local", "--model", TINY_MODEL, "--max-tokens", "40"
    )
    assert "cannot call tools" in added.stderr
    add_driver(home)
    chunks, plain, too_long, shaped = launch().first.run("""
        const ask = async (options) => (await create({ ephemeral: true, ...options }));
        const question = "What is the capital of France?";
        for await (const chunk of await (await ask()).chatStream("Tell a long story.")) break;
        return [
          await collect((await ask({ tools: [tool("t", () => 1)] })).chatStream(question)),
          await (await ask()).chat(question),
          await failure((await ask()).chat("word ".repeat(9000))),
          await (await ask()).chat(question, { schema: { enum: ["Paris", "Rome"] }, temperature: 0 })]""")
    assert "Paris" in "".join(chunk.get("content", "") for chunk in chunks)
    assert len(chunks) > 3
    assert (
        chunks[-1]["usage"]["inputTokens"] == plain["usage"]["inputTokens"] > 0
    )  # The tool was not offered.
    assert too_long["errorCode"] == "context_too_large"
    assert shaped["data"] in ("Paris", "Rome")
