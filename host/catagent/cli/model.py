"""catagent model"""

import sys
from pathlib import Path

import click

from catagent.app import App
from catagent.cli.running import json_option, say, show, show_json, show_table, with_app
from catagent.providers.local.files import RECOMMENDED, read_traits
from catagent.storage.models import Model

EXAMPLES = f"""\b
Examples:
  catagent model add gpt --provider openai --model gpt-4.1-mini --key-stdin
  catagent model add ollama --provider openai --url http://localhost:11434/v1 --model qwen3
  catagent model add qwen --provider local --model {RECOMMENDED}
"""


@click.group()
def model() -> None:
    """Set up the models that scripts can use."""


@model.command(epilog=EXAMPLES)
@click.argument("model_id", metavar="ID")
@click.option("--provider", required=True, help="openai (or any compatible server), or local.")
@click.option("--url", help="The server's base URL. Default: OpenAI's.")
@click.option(
    "--model", required=True, help="The provider's name for it; for local, a Hugging Face name or a folder."
)
@click.option("--context-window", type=int, help="Its context window, in tokens.")
@click.option("--max-tokens", type=int, help="The most tokens in one answer.")
@click.option("--key-stdin", is_flag=True, help="Read the API key from standard input, into the OS keyring.")
@click.option("--key-env", metavar="VARIABLE", help="Take the key from this variable whenever it is needed.")
@click.option("--no-key", is_flag=True, help="Drop the key that this ID had.")
@click.option("--default", is_flag=True, help="Use it wherever no model is named.")
@with_app
async def add(app: App, /, model_id: str, key_stdin: bool, **fields: object) -> None:
    """Add a model, or replace the one with this ID."""
    from catagent.providers.configure import put_model, read_form

    form = read_form({"id": model_id, "key": _read_key() if key_stdin else None, **fields})
    added = await put_model(app.models, app.secrets, form)
    show(f'Saved model "{added.id}". Test it with: catagent chat --model {added.id} Hello')
    if added.folder and not read_traits(Path(added.folder)).calls_tools:
        say(f"It cannot call tools, so it will be offered none. {RECOMMENDED} can.")


@model.command("list")
@json_option
@with_app
async def list_models(app: App, as_json: bool) -> None:
    """List the models, the default first."""
    models = app.models.all()
    if as_json:
        show_json([_summary(entry, default=entry is models[0]) for entry in models])
    elif models:
        rows = [[m.id + " (default)" * (m is models[0]), m.provider, m.model, m.url, _key(m)] for m in models]
        show_table([["ID", "PROVIDER", "MODEL", "URL", "KEY"], *rows])
    else:
        say("No models yet. See `catagent model add --help`.")


@model.command()
@click.argument("model_id", metavar="ID")
@with_app
async def default(app: App, model_id: str) -> None:
    """Use this model wherever none is named."""
    app.models.set_default(app.models.get(model_id).id)
    show(f'The default model is "{model_id}".')


@model.command()
@click.argument("model_id", metavar="ID")
@with_app
async def remove(app: App, model_id: str) -> None:
    """Remove a model and its key."""
    from catagent.providers.configure import remove_model

    await remove_model(app.models, app.secrets, app.models.get(model_id))
    show(f'Removed model "{model_id}".')


def _read_key() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("API key", hide_input=True, err=True))
    return sys.stdin.buffer.read().decode("utf-8-sig")


def _key(entry: Model) -> str:
    return "keyring" if entry.key_entry else f"${entry.key_variable}" if entry.key_variable else "none"


def _summary(entry: Model, *, default: bool) -> dict[str, object]:
    return {
        "id": entry.id,
        "provider": entry.provider,
        "model": entry.model,
        "url": entry.url,
        "contextWindow": entry.context_window,
        "maxTokens": entry.max_tokens,
        "key": _key(entry),
        "default": default,
    }
