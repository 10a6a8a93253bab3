"""Checks who is calling and what they may do, then runs the method. Every call passes through here."""

from functools import partial

from catagent.api.methods import METHODS, Method, Only
from catagent.api.session import Context, Session
from catagent.api.validation import invalid_params
from catagent.app import App
from catagent.errors import HostError
from catagent.messaging.port import Call, Port, Serve
from catagent.messaging.router import Caller
from catagent.permissions.actor import Actor
from catagent.permissions.supervisor import require_grant
from catagent.skills.runner import SkillRun
from catagent.tasks.scheduler import Scheduler
from catagent.util import jsontext


def accept(app: App, scheduler: Scheduler, caller: Caller, port: Port) -> Serve:
    if caller.kind == "background":
        app.browser.peer, app.browser.has_tabs = port, True
        app.sandboxes.can_be_stopped = not caller.firefox
    elif caller.kind == "sandbox":
        app.sandboxes.attach(caller.id, port)
    return partial(_dispatch, Session(app, scheduler, caller))


async def _dispatch(session: Session, call: Call) -> object:
    method = METHODS.get(call.method) or _options_page_method(call.method)
    if method is None:
        raise HostError("not_found", f'Method "{call.method[:100]}" not found. Is the host up to date?')
    context, grants = _authorise(session, call, method.needs)
    with session.app.supervisor.watch(context.actor, grants):
        try:
            params = jsontext.decode(method.params, call.body)
        except ValueError as error:
            raise invalid_params(call.method, error, typed_by_user=context.is_extension) from error
        return await method.run(context, params)


def _options_page_method(name: str) -> Method | None:
    from catagent.api.options.methods import METHODS

    return METHODS.get(name)


def _authorise(
    session: Session, call: Call, needs: tuple[str, ...] | Only
) -> tuple[Context, tuple[str, ...]]:
    """Return the call's context and the grants that allow it. A userscript must keep at least one of these
    grants for as long as the call runs.
    """
    caller = session.caller
    if caller.kind in ("background", "page"):
        return Context(session, call, Actor(window=caller.window)), ()
    if caller.kind == "script":
        if not isinstance(needs, Only):
            return Context(session, call, Actor(caller.id, caller.tab, caller.window)), needs
    elif not isinstance(run := call.scope, SkillRun):
        raise HostError(
            "permission_denied", "Code in a sandbox can only make calls while its SkillScript is running."
        )
    elif needs is not Only.EXTENSION:
        require_grant(run.grants, () if isinstance(needs, Only) else needs)
        return Context(session, call, run.actor), ()
    raise HostError("permission_denied", f"Scripts may not call {call.method}.")
