"""catagent model"""

from functools import partial
from typing import TYPE_CHECKING

import click

from catagent.app import App
from catagent.cli.edits import confirmed, mention_undeleted_secrets, option_group, yes_option
from catagent.cli.output import json_option, read_secret, say, show, show_json, show_table
from catagent.cli.runner import with_app
from catagent.errors import HostError
from catagent.providers.local.files import RECOMMENDED
from catagent.providers.profile import Profile
from catagent.providers.summary import abilities, key_source, price, summarise
from catagent.providers.vendors import VENDORS
from catagent.storage.models import ABILITIES

if TYPE_CHECKING:
    from catagent.providers.config import ModelConfig

PROVIDER_HELP = f"One of {', '.join(VENDORS)}."
MODEL_HELP = "The provider's name for it; for local, a Hugging Face name or a folder."
EXAMPLES = f"""\b
Examples:
  catagent model add claude --provider anthropic --model claude-sonnet-4-6 --key-stdin
  catagent model add ollama --provider ollama --model qwen3
  catagent model add other --provider openai --url https://example.com/v1 --model NAME
  catagent model add qwen --provider local --model {RECOMMENDED}
"""


_server_options = option_group(
    click.option("--url", help="The server's base URL, if not the provider's usual one."),
    click.option("--key-stdin", is_flag=True, help="Read the API key from standard input."),
    click.option("--key-env", metavar="VARIABLE", help="Take the key from this variable when needed."),
    click.option("--header", metavar='"NAME: VALUE"', multiple=True, help="Send this header too."),
)
_model_options = option_group(
    _server_options,
    click.option("--remove-header", metavar="NAME", multiple=True, help="Delete this saved header."),
    click.option("--no-key", is_flag=True, help="Delete the saved key and headers."),
    click.option("--context-window", metavar="TOKENS", help="Its context window."),
    click.option("--max-tokens", metavar="TOKENS", help="The most tokens in one answer."),
    click.option("--price", metavar="IN/OUT", help="US dollars for a million tokens in and out."),
    click.option("--can", metavar="ABILITY", multiple=True, help=f"One of {', '.join(ABILITIES)}."),
    click.option("--cannot", metavar="ABILITY", multiple=True, help="The opposite of --can."),
    click.option("--detect", metavar="ABILITY", multiple=True, help="Undo --can or --cannot."),
    click.option("--body", metavar="JSON", help="Fields to merge into every request."),
    click.option("--default", is_flag=True, help="Use it wherever no model is named."),
    yes_option,
)


class _HelpWithoutArguments(click.Command):
    """Messages suggest the bare command. Click's own `no_args_is_help` would end it as a failure."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args or ["--help"])


@click.group()
def model() -> None:
    """Set up the models that scripts can use."""


@model.command(cls=_HelpWithoutArguments, epilog=EXAMPLES)
@click.argument("model_id", metavar="ID")
@click.option("--provider", required=True, help=PROVIDER_HELP)
@click.option("--model", required=True, help=MODEL_HELP)
@_model_options
@with_app
async def add(app: App, /, model_id: str, yes: bool, **options: object) -> None:
    """Add a model. If the ID exists, change the settings that you give.

    Keys and headers go into the OS keyring.
    """
    await _save(app, _form(id=model_id, **options), yes=yes)


@model.command()
@click.argument("model_id", metavar="ID")
@click.option("--provider", help=PROVIDER_HELP)
@click.option("--model", help=MODEL_HELP)
@_model_options
@with_app
async def edit(app: App, /, model_id: str, yes: bool, **options: object) -> None:
    """Change the settings that you give, and keep the others.

    An empty value, as in --price "", clears a setting.
    """
    if options["provider"] == app.models.get(model_id).provider:
        del options["provider"]  # Without --url, it would stand for the provider's usual address.
    await _save(app, _form(id=model_id, **options), yes=yes)


def _form(**options: object) -> "ModelConfig":
    from catagent.providers.config import read_config

    key = read_secret("API key") if options.pop("key_stdin") else None
    fields = {**options, "key": key}
    return read_config({name: value for name, value in fields.items() if value not in (None, False, ())})


async def _save(app: App, form: "ModelConfig", *, yes: bool) -> None:
    from catagent.providers.configure import put_model

    try:
        profile = Profile(await confirmed(partial(put_model, app.models, app.secrets, form, say), yes=yes))
    except HostError as error:
        if error.code == "keyring_unavailable" and form.key:
            error.message += " Or keep the key in an environment variable, and name it with --key-env."
        raise
    mention_undeleted_secrets(app)
    assumed = "" if profile.facts.context_window else " (assumed; --context-window sets it)"
    show(f'Saved model "{form.id}". Test it with: catagent chat --model {form.id} Hello')
    show(f"  Window: {profile.window:,} tokens{assumed}")
    show(f"  Can: {', '.join(abilities(profile)) or 'text only'}")
    show(f"  Price: {price(profile.facts) or 'unknown'}")
    if not profile.can("tools"):
        alternative = "" if profile.model.url else f" {RECOMMENDED} can."
        say(f"It cannot call tools, so it will be offered none.{alternative}")


@model.command()
@click.option("--provider", required=True, help=PROVIDER_HELP)
@_server_options
@json_option
@with_app
async def available(app: App, /, as_json: bool, **options: object) -> None:
    """List the models that a provider offers."""
    from catagent.providers.configure import available_models

    offered = sorted((await available_models(_form(id="any", model="any", **options), app.secrets)).items())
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
                key_source(m),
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
    mention_undeleted_secrets(app)
