"""catagent model"""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from catagent.app import App
from catagent.cli.output import json_option, read_secret, say, show, show_json, show_table
from catagent.cli.runner import run, with_app
from catagent.providers.local.files import RECOMMENDED
from catagent.providers.profile import Profile
from catagent.providers.summary import abilities, key_place, price, summarise
from catagent.providers.vendors import VENDORS
from catagent.storage.models import ABILITIES

F = TypeVar("F", bound=Callable[..., Any])

EXAMPLES = f"""\b
Examples:
  catagent model add claude --provider anthropic --model claude-sonnet-4-6 --key-stdin
  catagent model add ollama --provider ollama --model qwen3
  catagent model add other --provider openai --url https://example.com/v1 --model NAME
  catagent model add qwen --provider local --model {RECOMMENDED}
"""


def _server_options(command: F) -> F:
    options = (
        click.option("--provider", required=True, help=f"One of {', '.join(VENDORS)}."),
        click.option("--url", help="The server's base URL, if not the provider's usual one."),
        click.option("--key-stdin", is_flag=True, help="Read the API key from standard input."),
        click.option("--key-env", metavar="VARIABLE", help="Take the key from this variable when needed."),
        click.option("--header", metavar='"NAME: VALUE"', multiple=True, help="Send this header too."),
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def model() -> None:
    """Set up the models that scripts can use."""


@model.command(epilog=EXAMPLES)
@click.argument("model_id", metavar="ID")
@click.option(
    "--model", required=True, help="The provider's name for it; for local, a Hugging Face name or a folder."
)
@_server_options
@click.option("--no-key", is_flag=True, help="Drop the key and headers that this ID had.")
@click.option("--context-window", type=int, help="Its context window, in tokens.")
@click.option("--max-tokens", type=int, help="The most tokens in one answer.")
@click.option("--price", metavar="IN/OUT", help="US dollars for a million tokens in and out.")
@click.option("--can", metavar="ABILITY", multiple=True, help=f"One of {', '.join(ABILITIES)}.")
@click.option("--cannot", metavar="ABILITY", multiple=True, help="The opposite of --can.")
@click.option("--body", metavar="JSON", help="Fields to merge into every request.")
@click.option("--default", is_flag=True, help="Use it wherever no model is named.")
@with_app
async def add(app: App, /, model_id: str, key_stdin: bool, **fields: object) -> None:
    """Add a model, or replace the one with this ID. Keys and headers go into the OS keyring."""
    from catagent.providers.config import read_config
    from catagent.providers.configure import put_model

    form = read_config({"id": model_id, "key": read_secret("API key") if key_stdin else None, **fields})
    profile = Profile(await put_model(app.models, app.secrets, form, say))
    assumed = "" if profile.facts.context_window else " (assumed; --context-window sets it)"
    show(f'Saved model "{form.id}". Test it with: catagent chat --model {form.id} Hello')
    show(f"  Window: {profile.window:,} tokens{assumed}")
    show(f"  Can: {', '.join(abilities(profile)) or 'text only'}")
    show(f"  Price: {price(profile.facts) or 'unknown'}")
    if not profile.can("tools"):
        say(
            "It cannot call tools, so it will be offered none."
            + f" {RECOMMENDED} can." * (not profile.model.url)
        )


@model.command()
@_server_options
@json_option
@run
async def available(key_stdin: bool, as_json: bool, **fields: object) -> None:
    """List the models that a provider offers."""
    from catagent.providers.config import read_config
    from catagent.providers.configure import available_models

    form = read_config(
        {"id": "any", "model": "any", "key": read_secret("API key") if key_stdin else None, **fields}
    )
    offered = sorted((await available_models(form)).items())
    if as_json:
        show_json([{"model": name, "contextWindow": facts.context_window} for name, facts in offered])
    else:
        rows = [[name, f"{f.context_window:,}" if f.context_window else "", price(f)] for name, f in offered]
        show_table([["MODEL", "WINDOW", "PRICE"], *rows])


@model.command("list")
@json_option
@with_app
async def list_models(app: App, as_json: bool) -> None:
    """List your models, the default first."""
    models = app.models.all()
    if as_json:
        show_json(summarise(app.models))
    elif models:
        rows = [
            [
                m.id + " (default)" * (m is models[0]),
                m.provider,
                m.model,
                f"{Profile(m).window:,}",
                key_place(m),
                m.url,
            ]
            for m in models
        ]
        show_table([["ID", "PROVIDER", "MODEL", "WINDOW", "KEY", "URL"], *rows])
    else:
        say("No models yet. See `catagent model add --help`.")


@model.command()
@with_app
async def refresh(app: App) -> None:
    """Look up every model's window, abilities and price again. What you set yourself stays."""
    from catagent.providers.configure import refresh_model

    for entry in app.models.all():
        profile = Profile(await refresh_model(app.models, app.secrets, entry, say))
        show(f"{entry.id}: {profile.window:,} tokens, {price(profile.facts) or 'price unknown'}")


@model.command()
@click.argument("model_id", metavar="ID")
@with_app
async def default(app: App, model_id: str) -> None:
    """Use this model wherever none is named."""
    app.models.choose("default", app.models.get(model_id).id)
    show(f'The default model is "{model_id}".')


@model.command()
@click.argument("model_id", metavar="[ID]", default="")
@with_app
async def summary(app: App, model_id: str) -> None:
    """Name the model that scripts should use to condense text; without ID, none."""
    app.models.choose("summary", model_id and app.models.get(model_id).id)
    show(f'The summary model is "{model_id}".' if model_id else "There is no summary model.")


@model.command()
@click.argument("model_id", metavar="ID")
@with_app
async def remove(app: App, model_id: str) -> None:
    """Remove a model and its key."""
    from catagent.providers.configure import remove_model

    await remove_model(app.models, app.secrets, app.models.get(model_id))
    show(f'Removed model "{model_id}".')
