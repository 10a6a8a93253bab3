"""The one door: every call is let in here, or not at all."""

import re
from functools import partial

from catagent.api.methods import METHODS, Method, Only
from catagent.api.session import Context, Session
from catagent.app import App
from catagent.errors import HostError, invalid
from catagent.messaging.port import Call, Port, Serve
from catagent.messaging.router import Caller
from catagent.permissions.actor import Actor
from catagent.skills.runner import Run
from catagent.storage.scripts import Script
from catagent.util import jsontext


def accept(app: App, caller: Caller, port: Port) -> Serve:
    if caller.kind == "background":
        app.browser.peer, app.browser.has_tabs = port, True
        app.sandboxes.can_be_stopped = not caller.firefox
    elif caller.kind == "sandbox":
        app.sandboxes.attach(caller.id, port)
    return partial(_dispatch, Session(app, caller))


async def _dispatch(session: Session, call: Call) -> object:
    method = METHODS.get(call.method) or _of_options_page(call.method)
    if method is None:
        raise HostError("not_found", f'Method "{call.method[:100]}" not found. Is the host up to date?')
    context = _admit(session, call, method.needs)
    try:
        params = jsontext.decode(method.params, call.body)
    except ValueError as error:
        cause = re.sub(r"`\$\.(prompt\.)?", "`", str(error))
        raise invalid(f"Invalid argument to {call.method}: {cause}.") from error
    return await method.run(context, params)


def _of_options_page(name: str) -> Method | None:
    from catagent.api.options.methods import METHODS

    return METHODS.get(name)


def _admit(session: Session, call: Call, needs: tuple[str, ...] | Only) -> Context:
    caller = session.caller
    if caller.kind in ("background", "page"):
        return Context(session, call, Actor())
    if caller.kind == "script":
        script = _enabled(session.app, caller.id)
        context, grants = Context(session, call, Actor(script, caller.tab)), script.grants
    elif isinstance(run := call.scope, Run):
        if run.actor.script:
            _enabled(session.app, run.actor.owner)
        context, grants = Context(session, call, run.actor, run.skill), run.grants
    else:
        raise HostError("permission_denied", "Code in a sandbox may call only while its SkillScript runs.")

    if isinstance(needs, Only):
        if not (needs is Only.SKILL_SCRIPTS and context.skill):
            raise HostError("permission_denied", f"Scripts may not call {call.method}.")
    elif not any(grant in grants for grant in needs):
        raise HostError(
            "permission_denied", f"Add `// @grant {needs[0]}` to the script and install it again."
        )
    return context


def _enabled(app: App, script_id: str) -> Script:
    # Looked up on every call, so that removing a script also stops the pages it already runs in.
    script = app.scripts.find(script_id)
    if script is None or not script.enabled:
        raise HostError("permission_denied", "This script has been switched off or removed.")
    return script
