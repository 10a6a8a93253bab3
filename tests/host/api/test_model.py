"""CAT.agent.model."""

from support.script import Script


def test_scripts_see_the_models_without_their_secrets(home, provider, start_extension):
    script = Script(start_extension(), "main")

    def everything():
        found = [script.call("model.get", id=model_id) for model_id in ("", "no")]
        return [
            script.call("model.list"),
            *found,
            script.call("model.getDefault"),
            script.call("model.getSummary"),
        ]

    assert everything() == [[], None, None, "", ""]
    options = f"--provider zhipu --url {provider.url}?token=x --model glm-4.5v --max-tokens 7 --key-env KEY"
    home.run("model", "add", "a", *options.split())
    a = {
        "id": "a",
        "name": "a",
        "provider": "zhipu",
        "apiBaseUrl": provider.url,
        "model": "glm-4.5v",
        "maxTokens": 7,
        "contextWindow": 128_000,
        "supportsVision": True,
        "supportsImageOutput": False,
    }
    assert everything() == [[a], a, None, "", ""]

    home.run(
        "model",
        "add",
        "b",
        "--provider",
        "ollama",
        "--url",
        provider.url,
        "--model",
        "flux-image",
        "--default",
    )
    home.run("model", "summary", "a")
    listed, b, _, default, summary = everything()
    assert (listed, default, summary) == ([b, a], "b", "a")
    assert (b["provider"], b["contextWindow"], b["supportsImageOutput"]) == ("openai", 4096, True)
