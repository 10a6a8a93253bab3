"""A real Ollama server, if the `ollama` program is on PATH."""

import shutil
import subprocess

import pytest

from catagent.providers.local import files
from support.browser import add_driver
from support.home import ALL_GRANTS, TINY_MODEL, closed_port_url, eventually

pytestmark = pytest.mark.skipif(not shutil.which("ollama"), reason="ollama is not on PATH")


@pytest.fixture
def ollama(home):
    """Serves the tiny model with a window of 2,048, and gives its address."""
    url = closed_port_url().removesuffix("/v1")
    env = {**home.env, "OLLAMA_HOST": url, "OLLAMA_CONTEXT_LENGTH": "2048", "OLLAMA_NO_CLOUD": "1"}
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    shutil.copytree(files.fetch(TINY_MODEL), home.folder / "weights")
    (home.folder / "Modelfile").write_text("FROM ./weights\n")
    with subprocess.Popen(["ollama", "serve"], **quiet) as server:
        try:
            eventually(lambda: subprocess.run(["ollama", "list"], **quiet).returncode == 0)
            subprocess.run(["ollama", "create", "tiny"], cwd=home.folder, check=True, **quiet)
            yield url
        finally:
            server.terminate()


@pytest.mark.timeout(600)
def test_ollamas_anthropic_and_responses_endpoints_work_too(home, launch, ollama):
    add_driver(home)
    tab = launch().first
    for wire in ("anthropic", "openai-responses"):
        home.run("model", "add", wire, "--provider", wire, "--url", ollama, "--model", "tiny")
        first, second = tab.run(f"""
            const conv = await create({{ model: "{wire}" }});
            const ask = () => conv.chat("What is the capital of France?", {{ temperature: 0, maxTokens: 40 }});
            return [await ask(), await ask()]""")
        assert "Paris" in first["content"]
        assert second["usage"]["inputTokens"] > first["usage"]["inputTokens"]


@pytest.mark.timeout(600)
def test_a_userscript_chats_with_ollama(home, launch, ollama):
    assert (
        home.json("model", "available", "--provider", "ollama", "--url", ollama)[0]["model"] == "tiny:latest"
    )
    for model_id, name in (("tiny", "tiny"), ("wrong", "tyni")):
        home.run("model", "add", model_id, "--provider", "ollama", "--url", ollama, "--model", name)
    add_driver(home, grants=ALL_GRANTS)
    chunks, shaped, wrong, long, window = launch().first.run("""
        const options = { temperature: 0, maxTokens: 40 };
        const conv = await create({ ephemeral: true, tools: [tool("t", () => 1)] });
        const schema = { type: "object", properties: { city: { enum: ["Paris", "Rome"] } }, required: ["city"] };
        return [
          await collect(conv.chatStream("What is the capital of France?", options)),
          await conv.chat("Name it again.", { ...options, schema }),
          await failure((await create({ model: "wrong" })).chat("Hi")),
          await (await create({ ephemeral: true })).chat("word ".repeat(3000), options),
          (await CAT.agent.model.get("tiny")).contextWindow]""")
    assert "Paris" in "".join(chunk.get("content", "") for chunk in chunks)
    assert chunks[-1]["usage"]["outputTokens"] > 0
    assert "cannot call tools" in chunks[-1]["warning"]
    assert shaped["data"]["city"] in ("Paris", "Rome")
    assert (wrong["errorCode"], "tyni" in wrong["message"]) == ("api_error", True)
    assert ("window of 2,048" in long["warning"], window) == (True, 2048)
