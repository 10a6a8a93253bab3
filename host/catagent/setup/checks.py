"""The result of an installation check, and the checks that must run inside the host."""

from msgspec import Struct

from catagent.app import App
from catagent.errors import HostError
from catagent.providers.credentials import credentials_for
from catagent.providers.profile import Profile
from catagent.storage.models import Model
from catagent.util.aio import load


class CheckResult(Struct, frozen=True):
    subject: str
    ok: bool
    detail: str
    remedy: str = ""


async def check_keyring(app: App) -> CheckResult:
    try:
        await app.secrets.discard([await app.secrets.add("check", "check")])
    except HostError as error:
        return CheckResult("Keyring", False, "API keys cannot be stored or read.", error.message)
    return CheckResult("Keyring", True, "API keys can be stored.")


async def check_model(app: App, model: Model) -> CheckResult:
    """Check that a model's server is reachable. This requests only its model list, which costs nothing."""
    subject = f"Model {model.id}"
    await load("catagent.providers.configure")
    from catagent.providers.configure import check_reachable

    try:
        await check_reachable(Profile(model), await credentials_for(model, app.secrets))
    except HostError as error:
        return CheckResult(subject, False, "The model cannot be used.", error.message)
    return CheckResult(subject, True, "The model is reachable.")
