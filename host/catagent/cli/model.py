"""The `catagent model` commands."""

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
MODEL_HELP = "The model's name at the provider. For the local provider, a Hugging Face name or a folder."
EXAMPLES = f"""\b
Examples:
  catagent model add claude --provider anthropic --model claude-sonnet-4-6 --key-stdin
  catagent model add ollama --provider ollama --model qwen3
  catagent model add other --provider openai --url https://example.com/v1 --model NAME
  catagent model add qwen --provider local --model {RECOMMENDED}
"""


_server_options = option_group(
    click.option("--url", help="The server's base URL, if it is not the provider's default."),
    click.option("--key-stdin", is_flag=True, help="Read the API key from standard input."),
    click.option("--key-env", metavar="VARIABLE", help="Read the API key from this environment variable."),
    click.option(
        "--header", metavar='"NAME: VALUE"', multiple=True, help="Add this HTTP header to requests."
    ),
)
_model_options = option_group(
    _server_options,
    click.option("--remove-header", metavar="NAME", multiple=True, help="Delete this saved header."),
    click.option("--no-key", is_flag=True, help="Delete the saved key and headers."),
    click.option("--context-window", metavar="TOKENS", help="The size of the model's context window."),
    click.option("--max-tokens", metavar="TOKENS", help="The maximum length of an answer."),
    click.option(
        "--price", metavar="IN/OUT", help="US dollars per million input and output tokens, like 0.25/2."
    ),
    click.option(
        "--can",
        metavar="ABILITY",
        multiple=True,
        help=f"Declare that the model has an ability: {', '.join(ABILITIES)}.",
    ),
    click.option(
        "--cannot", metavar="ABILITY", multiple=True, help="Declare that the model lacks an ability."
    ),
    click.option(
        "--detect",
        metavar="ABILITY",
        multiple=True,
        help="Detect an ability again, undoing --can or --cannot.",
    ),
    click.option("--body", metavar="JSON", help="JSON fields to merge into every request body."),
    click.option("--default", is_flag=True, help="Make this the default model."),
    yes_option,
)


class _HelpWithoutArguments(click.Command):
    """Shows the help and succeeds when it is run without arguments, as some error messages suggest doing.

    Click's own `no_args_is_help` would exit with an error status.
    """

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
    """Add a model, or update it if the ID already exists.

    API keys and headers are stored in the OS keyring.
    """
    await _save(app, _read_options(id=model_id, **options), yes=yes)


@model.command()
@click.argument("model_id", metavar="ID")
@click.option("--provider", help=PROVIDER_HELP)
@click.option("--model", help=MODEL_HELP)
@_model_options
@with_app
async def edit(app: App, /, model_id: str, yes: bool, **options: object) -> None:
    """Edit a model. Settings that you leave out are kept.

    To clear a setting, give it an empty value, as in --price "".
    """
    if options["provider"] == app.models.get(model_id).provider:
        # Passing the provider without --url would reset the URL to the provider's default.
        del options["provider"]
    await _save(app, _read_options(id=model_id, **options), yes=yes)


def _read_options(**options: object) -> "ModelConfig":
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
    window_note = "" if profile.facts.context_window else " (assumed; set it with --context-window)"
    show(f'Saved model "{form.id}". Test it with: catagent chat --model {form.id} Hello')
    show(f"  Window: {profile.window:,} tokens{window_note}")
    show(f"  Can: {', '.join(abilities(profile)) or 'text only'}")
    show(f"  Price: {price(profile.facts) or 'unknown'}")
    if not profile.can("tools"):
        alternative = "" if profile.model.url else f" For a local model that can, try {RECOMMENDED}."
        say(f"This model cannot call tools, so no tools will be sent to it.{alternative}")


@model.command()
@click.option("--provider", required=True, help=PROVIDER_HELP)
@_server_options
@json_option
@with_app
async def available(app: App, /, as_json: bool, **options: object) -> None:
    """List the models that are available from a provider."""
    from catagent.providers.configure import available_models

    models = sorted(
        (await available_models(_read_options(id="any", model="any", **options), app.secrets)).items()
    )
    if as_json:
        show_json([{"model": name, "contextWindow": facts.context_window} for name, facts in models])
    else:
        rows = [[name, f"{f.context_window:,}" if f.context_window else "", price(f)] for name, f in models]
        show_table([["MODEL", "WINDOW", "PRICE"], *rows])


@model.command("list")
@json_option
@with_app
async def list_models(app: App, as_json: bool) -> None:
    """List your models, starting with the default."""
    models = app.models.all()
    if as_json:
        show_json(summarise(app.models))
    elif models:
        rows = [
            [
                f"{m.id} (default)" if m is models[0] else m.id,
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
        say("No models yet. To see how to add one, run: catagent model add --help")


@model.command()
@with_app
async def refresh(app: App) -> None:
    """Look up each model's context window, abilities and price again.

    Values that you set yourself are kept.
    """
    from catagent.providers.configure import refresh_model

    for entry in app.models.all():
        profile = Profile(await refresh_model(app.models, app.secrets, entry, say))
        show(f"{entry.id}: {profile.window:,} tokens, {price(profile.facts) or 'price unknown'}")


@model.command()
@click.argument("model_id", metavar="ID")
@with_app
async def default(app: App, model_id: str) -> None:
    """Set the default model, used when a script names none."""
    app.models.choose("default", app.models.get(model_id).id)
    show(f'The default model is "{model_id}".')


@model.command()
@click.argument("model_id", metavar="[ID]", default="")
@with_app
async def summary(app: App, model_id: str) -> None:
    """Set the model that scripts should use to summarise text.

    Leave out the ID to clear the setting.
    """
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
